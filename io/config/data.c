#include "io/config/data.h"

// Whether every list is as long as the first one at its depth. `axis` is that of the entry's items.
static Status check_rows(Tree *tree, Entry entry, const Shape *shape, int axis) {
    if (axis < 0)
        return entry_is_list(entry) ? tree_refuse(tree, entry, "a number here, as in its first row")
                                    : STATUS_OK;
    if (!entry_is_list(entry) && axis < shape->dimensions - 1)
        return tree_refuse(tree, entry, "a row in brackets here");
    int count = entry_item_count(entry);
    if (count != shape->size[axis])
        return error_at(tree->error, entry_place(entry), "this %s has %d %s, but the first has %d",
                        axis == 0 ? "row" : "plane", count, axis == 0 ? "number(s)" : "row(s)",
                        (int)shape->size[axis]);
    for (int i = 0; i < count; i++)
        TRY(check_rows(tree, entry_item(entry, i), shape, axis - 1));
    return STATUS_OK;
}

static Status read_cells(Tree *tree, Entry entry, Formula **next) {
    if (!entry_is_list(entry))
        return tree_formula(tree, entry, (*next)++);
    for (int i = 0; i < entry_item_count(entry); i++)
        TRY(read_cells(tree, entry_item(entry, i), next));
    return STATUS_OK;
}

Status config_inline_data(Tree *tree, Entry entry, ModelData *data) {
    Shape *shape = &data->shape;
    *data = (ModelData){.shape.size = {1, 1, 1}, .place = entry_place(entry)};
    Entry first = entry;
    do {
        if (shape->dimensions++ == AXES)
            return error_at(tree->error, entry_place(first), "a table has at most %d axes", AXES);
        if (entry_item_count(first) == 0)
            return error_at(tree->error, entry_place(first), "`%s` has an empty row", entry.key);
        shape_prepend(shape, entry_item_count(first));
        first = entry_item(first, 0);
    } while (entry_is_list(first));
    TRY(check_rows(tree, entry, shape, shape->dimensions - 1));
    size_t count = (size_t)(shape->size[0] * shape->size[1] * shape->size[2]);
    Formula *cells = arena_new(tree->arena, count, sizeof *cells);
    data->cells = cells;
    return read_cells(tree, entry, &cells);
}

static Status read_table_keys(Tree *tree, Entry group, ModelData *data) {
    Entry header = entry_find(group, "header");
    bool has_header = false;
    TRY(tree_flag(tree, header, &has_header));
    data->header = !header.value ? HEADER_UNSTATED : has_header ? HEADER_PRESENT : HEADER_ABSENT;
    return tree_formula(tree, entry_find(group, "column"), &data->column);
}

static Status read_raw_keys(Tree *tree, Entry group, ModelData *data) {
    static const char *const orders[] = {"C", "F", NULL};
    Entry order = entry_find(group, "order");
    int choice = 0;
    TRY(tree_text(tree, entry_find(group, "type"), &data->type));
    TRY(tree_choice(tree, order, orders, &choice));
    data->is_fortran = choice == 1;
    if (order.value && !data->type)
        return error_at(tree->error, order.key_place,
                        "`order` is for raw cells, and goes with `type`, as in type = \"<f4\"");
    return STATUS_OK;
}

Status config_file_data(Tree *tree, Entry group, ModelData *data) {
    Entry file = entry_find(group, "file");
    const char *path = "";
    TRY(tree_text(tree, file, &path));
    if (!*path)
        return error_at(tree->error, entry_place(group),
                        "`%s` needs the name of a file, as in { file = \"a.npy\"; }", group.key);
    data->place = entry_place(file);
    data->path = source_resolve(data->place, path, tree->arena);
    TRY(tree_text(tree, entry_find(group, "dataset"), &data->dataset));
    TRY(tree_formula(tree, entry_find(group, "frame"), &data->frame));
    TRY(tree_formula(tree, entry_find(group, "missing"), &data->missing));
    TRY(tree_list(tree, entry_find(group, "size"), tree_formula, &data->size));
    TRY(read_table_keys(tree, group, data));
    return read_raw_keys(tree, group, data);
}
