// A mix of calls, arrays, objects, strings, regular expressions and JSON.
var seed = 7;
function random(limit) { seed = (seed * 16807) % 2147483647; return seed % limit; }
function fibonacci(n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

function primesBelow(limit) {
    var composite = new Uint8Array(limit), count = 0;
    for (var n = 2; n < limit; n++) {
        if (composite[n]) continue;
        count++;
        for (var multiple = n * n; multiple < limit; multiple += n) composite[multiple] = 1;
    }
    return count;
}

function tree(depth) { return depth ? { left: tree(depth - 1), right: tree(depth - 1) } : { leaf: random(9) }; }
function total(node) { return node.left ? total(node.left) + total(node.right) : node.leaf; }

var words = [], counts = {};
for (var i = 0; i < 1500; i++) words.push(random(3000).toString(36));
words.forEach(function (word) { counts[word] = (counts[word] || 0) + 1; });
var text = words.sort().join(" ").replace(/(\d)([a-m])/g, "$2$1");

[fibonacci(21), primesBelow(25000), total(JSON.parse(JSON.stringify(tree(10)))),
 Object.keys(counts).length, text.length, text.slice(-12)].join(" ");
