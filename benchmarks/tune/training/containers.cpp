// Counts, sorts and searches words with the C++ standard library.
#include <algorithm>
#include <cstdio>
#include <map>
#include <queue>
#include <string>
#include <vector>

int main() {
    std::vector<std::string> words;
    for (unsigned i = 0, seed = 1; i < 22000; i++, seed = seed * 69069 + 1)
        words.push_back(std::to_string(seed >> 20) + "w");
    std::map<std::string, int> counts;
    for (const auto &word : words) counts[word]++;
    std::stable_sort(words.begin(), words.end());
    std::priority_queue<std::pair<int, std::string>> ranked;
    for (const auto &[word, count] : counts)
        ranked.emplace(count + std::lower_bound(words.begin(), words.end(), word)->size(), word);
    unsigned checksum = 0;
    for (; !ranked.empty(); ranked.pop()) checksum = checksum * 31 + ranked.top().second[0];
    std::printf("%zu %08x\n", counts.size(), checksum);
}
