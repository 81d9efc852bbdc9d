# With -g, the report can tell the functions apart after they are inlined.
CFLAGS = -O2 -g

alike: main.o texts.o counts.o vectors.o
	$(CC) $(LDFLAGS) -o $@ $^

main.o texts.o counts.o vectors.o: alike.h

check: alike
	./alike 20 | grep -q '^closest'
