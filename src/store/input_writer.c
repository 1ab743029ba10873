// Adding to a store what a replay starts from, and the histories that it or a build has made.
#include "store/state.h"

int64_t store_add_asset(struct store *store, struct slice bytes) {
  int64_t hash = (int64_t)(map_hash(bytes.bytes, bytes.length, 0) >> 1);
  if (store->options.unwanted & COLLECT_INPUTS ||
      SQL_RUN(&store->database, "SELECT 1 FROM asset WHERE hash = ?", hash))
    return hash;
  SCOPED(buffer) packed = {0};
  packer_pack(&store->packer, bytes, &packed);
  SQL_RUN(&store->database, "INSERT INTO asset VALUES(?, ?)", hash, value_bytes(&packed));
  return hash;
}

void store_use_asset(struct store *store, int64_t hash) {
  if (store->options.unwanted & COLLECT_INPUTS)
    return;
  SQL_RUN(&store->database, "INSERT OR IGNORE INTO asset_use VALUES(?, ?)", store->module, hash);
}

void store_add_input(struct store *store, const struct input_record *input) {
  if (store->options.unwanted & COLLECT_INPUTS)
    return;
  SCOPED(buffer) recipe = {0}, bitcode = {0};
  packer_pack(&store->packer, input->recipe, &recipe);
  if (input->bitcode.bytes)
    packer_pack(&store->packer, input->bitcode, &bitcode);
  SQL_RUN(&store->database, "INSERT INTO input VALUES(?, ?, ?, ?, ?, ?)", store->module,
          store->stage.stage,
          value_count(input->bitcode.bytes ? (int64_t)input->bitcode.length : UNKNOWN),
          value_bytes(&recipe), value_blob(input->digests.bytes, input->digests.length),
          input->bitcode.bytes ? value_bytes(&bitcode) : (struct value){0});
}

void store_add_history(struct store *store, int64_t function, const struct history_list *list) {
  if (store->options.unwanted & COLLECT_IR)
    return;
  SCOPED(buffer) steps = {0}, texts = {0};
  history_encode(&store->packer, list, &steps, &texts);
  SQL_RUN(&store->database, "INSERT INTO history VALUES(?, ?, ?, ?, ?)", store->module, function,
          store->stage.stage, value_bytes(&steps), value_bytes(&texts));
}
