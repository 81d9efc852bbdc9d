// Statics, streams and exceptions, whose state lies partly in the C++ library.
#include <iomanip>
#include <iostream>
#include <stdexcept>
#include <string>
#include <vector>

extern "C" int next_number(void);

struct Noisy {
    std::string name;
    explicit Noisy(std::string text) : name(std::move(text)) { std::cout << "+" << name << "\n"; }
    ~Noisy() { std::cout << "-" << name << "\n"; }
};

static Noisy global("global");
thread_local Noisy per_thread("thread");

int main(int argc, char **argv) {
    static std::vector<std::string> seen;
    static Noisy local(per_thread.name + " local");
    for (std::string word; std::cin >> word;) seen.push_back(word);
    std::cout << seen.size() + 10 << " " << next_number() << std::hex << "\n";
    if (argc > 2) throw std::logic_error("uncaught");
    try {
        return argc > 1 ? std::stoi(argv[1]) : 0;
    } catch (const std::exception &) {
        std::cout << "caught\n";
    }
}
