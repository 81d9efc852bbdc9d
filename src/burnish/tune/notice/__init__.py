"""The four experiments of NOTICE (Boussaa, Barais, Baudry and Sunyé, 2016)."""
