// Parses and prints a document with toml++.
#include <toml++/toml.h>

#include <cstdio>
#include <sstream>

static std::string document() {
    std::string text;
    unsigned seed = 5;
    for (int id = 0; id < 500; id++) {
        seed = seed * 1664525 + 1013904223;
        char table[400];
        std::snprintf(table, sizeof table,
                      "# Server %d\n[servers.s%x]\nname = \"host \\\"%u\\\" caf\\u00e9\"\nweight = %u\n"
                      "enabled = %s\nports = [%u, %u, 0x%x]\nsince = 20%02u-0%u-1%u\n"
                      "limits = { cpu = %u, path = '/srv/%u' }\n\n",
                      id, seed, seed % 9973, seed % 1000, seed & 256 ? "true" : "false", seed % 65536,
                      seed >> 20, seed >> 24, seed % 25, 1 + seed % 9, seed % 10, seed % 64, seed);
        text += table;
    }
    return text;
}

int main() {
    const std::string text = document();
    for (int round = 0; round < 8; round++) {
        toml::table root = toml::parse(text);
        long weight = 0;
        for (auto &&[name, server] : *root["servers"].as_table())
            weight += (*server.as_table())["weight"].value_or(0L);
        std::ostringstream printed;
        printed << root;
        std::printf("%ld %zu\n", weight, printed.str().size());
    }
}
