#include "ingest/log_locations.h"

static uint64_t place_key(uint64_t seed, struct remark_place place) {
  return map_hash(place.file.bytes, place.file.length,
                  map_hash((uint32_t[]){place.line, place.column}, 2 * sizeof(uint32_t), seed));
}

static void add_location(struct log_locations *locations, const struct logged_stage *stage,
                         struct log_location logged) {
  struct inlined_location location = {
      {slice_of(stage->location_names.items[logged.function - 1]),
       {slice_of(logged.place.file ? stage->files.items[logged.place.file - 1].name : NULL),
        logged.place.line, logged.place.column}},
      .inlined_at = logged.inlined_at};
  location.hash =
      place_key(logged.inlined_at ? locations->all.items[logged.inlined_at - 1].hash : 0,
                location.frame.place);
  VECTOR_PUSH(&locations->all, location);
  uint64_t key = place_key(logged.unit, location.frame.place);
  uint64_t earlier = map_get(&locations->by_place, key);
  if (!earlier)
    map_put(&locations->by_place, key, locations->all.count);
  else if (earlier != MAP_AMBIGUOUS && locations->all.items[earlier - 1].hash != location.hash)
    map_put(&locations->by_place, key, MAP_AMBIGUOUS);
}

struct log_locations log_locations_read(const struct logged_stage *stage) {
  struct log_locations locations = {0};
  VECTOR_FOR_EACH(record, &stage->locations) {
    struct log_location logged;
    for (struct cursor rest = *record; cursor_left(&rest) >= sizeof logged;) {
      cursor_read(&rest, &logged, sizeof logged);
      if (logged.place.file > stage->files.count || logged.inlined_at > locations.all.count ||
          logged.function - 1 >= stage->location_names.count)
        return locations;
      add_location(&locations, stage, logged);
    }
  }
  return locations;
}

// What a pass has optimized is often gone, and the copy that is left may be another. Vectorizers
// and partial unrolling run last, and keep their code's locations.
static bool code_remains(const struct remark *remark) {
  return remark->type != REMARK_PASSED || slice_is(remark->pass, "loop-vectorize") ||
         slice_is(remark->pass, "slp-vectorizer") || slice_is(remark->name, "PartialUnrolled");
}

void log_locations_add_frames(struct log_locations *locations, uint32_t unit,
                              struct remark *remark) {
  enum { MAX_FRAMES = 1000 };
  uint64_t number = locations->all.count && remark->place.line && code_remains(remark)
                        ? map_get_unique(&locations->by_place, place_key(unit, remark->place))
                        : 0;
  locations->frames.count = 0;
  if (number)
    while ((number = locations->all.items[number - 1].inlined_at) &&
           locations->frames.count < MAX_FRAMES)
      VECTOR_PUSH(&locations->frames, locations->all.items[number - 1].frame);
  remark->frames = locations->frames.items;
  remark->frame_count = locations->frames.count;
}

void log_locations_free(struct log_locations *locations) {
  VECTOR_FREE(&locations->all);
  VECTOR_FREE(&locations->frames);
  map_free(&locations->by_place);
}
