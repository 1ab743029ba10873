// The time axis of a build. It starts when the build's command did, and the runs of a recording
// that was updated follow one another without their gaps.
#pragma once

// Starts a query. `shift` has the runs and `placed` the processes; subtract a row's `origin` from
// its timestamps to put them on the axis. A window gives each process its origin, because SQLite
// would join the two by comparing every process with every run.
#define TIMED_PROCESSES                                                                            \
  "WITH timed AS MATERIALIZED (SELECT id, run_id, start_ns, wall_ns"                               \
  " FROM process WHERE start_ns > 0 AND wall_ns BETWEEN 1 AND 1e15),"                              \
  " busy AS (SELECT run_id, min(start_ns) AS first, max(start_ns + wall_ns) AS last FROM timed"    \
  "  GROUP BY 1),"                                                                                 \
  " extent AS (SELECT run_id, coalesce(start_ns, first) AS first,"                                 \
  "  max(last, coalesce(start_ns + wall_ns, 0)) AS last FROM busy LEFT JOIN run ON id = run_id"    \
  "  AND wall_ns <= 1e15 AND first BETWEEN start_ns AND start_ns + wall_ns),"                      \
  " shift AS MATERIALIZED (SELECT run_id, first, last,"                                            \
  "  last - sum(last - first) OVER (ORDER BY first, run_id) AS origin FROM extent),"               \
  " origins AS (SELECT id, max(origin) OVER (PARTITION BY run_id) AS origin FROM"                  \
  "  (SELECT id, run_id, NULL AS origin FROM timed"                                                \
  "   UNION ALL SELECT NULL, run_id, origin FROM shift)),"                                         \
  " placed AS (SELECT id, subject, host, product, start_ns, wall_ns, cpu_ns, origin"               \
  "  FROM origins CROSS JOIN process USING (id)) "

// A column of a query on `placed`: the process's module, if it has only one.
#define ONLY_MODULE                                                                                \
  "(SELECT iif(count(*) = 1, min(id), NULL) FROM module WHERE process_id = placed.id)"
