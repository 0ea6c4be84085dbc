// Reads a config file into a model.
#ifndef CUSIM_IO_CONFIG_H
#define CUSIM_IO_CONFIG_H

#include "base/text.h"
#include "model/model.h"

// `overrides` are PATH=VALUE. The caller frees model->arena, also after a failure.
MUST_CHECK Status config_load(const char *path, const char *const *overrides, int override_count,
                              const Notes *notes, Model *model, Error *error);

// The same for text in memory. `path` names it in messages and anchors relative paths.
MUST_CHECK Status config_parse(const char *path, const char *bytes, size_t length,
                               const char *const *overrides, int override_count, const Notes *notes,
                               Model *model, Error *error);

// Appends a config that repeats a run from any folder, given the `text`, `overrides` and `inputs`
// of its model. Comments, layout and digits stay as they were typed. Arrays that were given in
// memory are read from the file at `result`, an absolute path.
MUST_CHECK Status config_repeat(const char *text, const char *overrides, const char *inputs,
                                const char *result, Text *config, Error *error);

#endif
