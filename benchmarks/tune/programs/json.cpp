// Parses, walks and prints a document with nlohmann/json.
#include <cstdio>
#include <nlohmann/json.hpp>

static std::string document() {
    std::string text = "[";
    unsigned seed = 3;
    for (int id = 0; id < 1200; id++) {
        seed = seed * 1664525 + 1013904223;
        char record[300];
        std::snprintf(record, sizeof record,
                      R"(%s{"id": %d, "name": "item \"%x\" caf\u00e9", "price": %u.%02u, "sold": %s,)"
                      R"( "tags": ["t%u", "group %u", null], "size": {"w": %u, "h": -%u}})",
                      id ? ",\n" : "", id, seed, seed % 900, seed % 97, seed & 256 ? "true" : "false",
                      seed % 13, seed % 1009, seed >> 20, seed >> 25);
        text += record;
    }
    return text + "]";
}

int main() {
    const std::string text = document();
    for (int round = 0; round < 8; round++) {
        auto records = nlohmann::json::parse(text);
        long area = 0;
        for (auto &record : records) area += record["size"]["w"].get<long>() * record["tags"].size();
        std::printf("%ld %zu\n", area, records.dump(round % 3 - 1).size());
    }
}
