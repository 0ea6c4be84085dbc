#include "io/config/records.h"

#include "io/config/keys.h"

#include <string.h>

static Status read_region(Tree *tree, Entry region, ModelRecord *record) {
    static const char *const keys[AXES] = {"ix", "iy", "iz"};
    if (region.value && !entry_is_group(region))
        return tree_refuse(tree, region, "a group such as { ix = [10, -11]; iy = 4; }");
    TRY(keys_check(tree, region, SECTION_REGION));
    for (int axis = 0; axis < AXES; axis++)
        TRY(tree_list(tree, entry_find(region, keys[axis]), tree_formula, &record->region[axis]));
    return STATUS_OK;
}

static Status read_points(Tree *tree, Entry entry, ModelRecord *record) {
    static const char *const excluded[] = {"region", "stride", "mean"};
    TRY(tree_expression(tree, entry_find(entry, "points"), &record->points));
    for (size_t i = 0; record->points.text && i < COUNT_OF(excluded); i++)
        if (entry_find(entry, excluded[i]).value)
            return error_at(tree->error, entry_place(entry_find(entry, excluded[i])),
                            "a record at `points` takes no `%s`", excluded[i]);
    return STATUS_OK;
}

static Status read_record(Tree *tree, Entry entry, ModelRecord *record) {
    *record = (ModelRecord){.name = arena_string(tree->arena, entry.key, strlen(entry.key)),
                            .place = entry.key_place};
    if (!entry_is_group(entry))
        return tree_refuse(tree, entry, "a record, such as { every = 10; region = { ix = 0; }; }");
    TRY(keys_check(tree, entry, SECTION_RECORD));
    TRY(tree_list(tree, entry_find(entry, "fields"), tree_expression, &record->fields));
    TRY(tree_formula(tree, entry_find(entry, "every"), &record->every));
    TRY(tree_formula(tree, entry_find(entry, "interval"), &record->interval));
    TRY(tree_formula(tree, entry_find(entry, "from"), &record->from));
    TRY(read_points(tree, entry, record));
    TRY(read_region(tree, entry_find(entry, "region"), record));
    TRY(tree_list(tree, entry_find(entry, "stride"), tree_formula, &record->stride));
    return tree_list(tree, entry_find(entry, "mean"), tree_expression, &record->mean);
}

Status config_records(Tree *tree, Entry group, Model *model) {
    TRY(tree_group(tree, group));
    model->record_count = entry_member_count(group);
    ModelRecord *records = arena_new(tree->arena, (size_t)model->record_count, sizeof *records);
    model->records = records;
    for (int i = 0; i < model->record_count; i++)
        TRY(read_record(tree, entry_member(group, i), &records[i]));
    return STATUS_OK;
}
