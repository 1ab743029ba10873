#include "store/profile_tree.h"

uint32_t profile_tree_find(struct profile_tree *tree, struct profile_node node) {
  uint64_t place[] = {node.parent, node.site, node.discriminator, node.checksum};
  uint64_t key = map_hash(place, sizeof place, node.symbol ? map_hash_string(node.symbol, 0) : 0);
  if (!map_get(&tree->numbers, key)) {
    node.symbol = arena_string(&tree->arena, node.symbol);
    node.count = 0;
    VECTOR_PUSH(&tree->nodes, node);
    map_put(&tree->numbers, key, tree->nodes.count);
  }
  return (uint32_t)map_get(&tree->numbers, key);
}

void profile_tree_free(struct profile_tree *tree) {
  VECTOR_FREE(&tree->nodes);
  map_free(&tree->numbers);
  arena_free(&tree->arena);
}
