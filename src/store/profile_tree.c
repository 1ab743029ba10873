#include "store/profile_tree.h"

uint32_t profile_tree_find(struct profile_tree *tree, struct profile_node node) {
  uint64_t place[] = {node.parent, node.site, node.discriminator, node.checksum};
  uint64_t key = map_hash(place, sizeof place, node.symbol ? map_hash_string(node.symbol, 0) : 0);
  return (uint32_t)VECTOR_INTERN(&tree->nodes, &tree->numbers, key,
                                 (struct profile_node){node.parent, node.site, node.discriminator,
                                                       arena_string(&tree->arena, node.symbol),
                                                       node.checksum, 0});
}

void profile_tree_free(struct profile_tree *tree) {
  VECTOR_FREE(&tree->nodes);
  map_free(&tree->numbers);
  arena_free(&tree->arena);
}
