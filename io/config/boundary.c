#include "io/config/boundary.h"

#include "io/config/keys.h"

static Status read_named_wall(Tree *tree, Entry entry, Wall *wall) {
    static const char *const words[] = {"zero",    "periodic", "wrap",    "nearest",
                                        "reflect", "mirror",   "no_flux", NULL};
    static const WallKind kinds[] = {WALL_ZERO,    WALL_PERIODIC, WALL_PERIODIC, WALL_NEAREST,
                                     WALL_REFLECT, WALL_MIRROR,   WALL_GRADIENT};
    int choice = 0;
    if (tree_choice(tree, entry, words, &choice) != STATUS_OK)
        return error_at(tree->error, wall->place,
                        "%s\nA wall with a number is { value = g; } (Dirichlet), { gradient = g; } "
                        "(Neumann), { gradient = g; transfer = h; } (Robin) or { constant = g; }",
                        tree->error->message);
    wall->kind = kinds[choice];
    return STATUS_OK;
}

static Status read_wall(Tree *tree, Entry entry, Wall *wall) {
    static const struct {
        const char *key;
        WallKind kind;
    } forms[] = {{"constant", WALL_CONSTANT}, {"value", WALL_VALUE}, {"gradient", WALL_GRADIENT}};
    *wall = (Wall){.place = entry_place(entry)};
    if (!entry_is_group(entry))
        return read_named_wall(tree, entry, wall);
    TRY(keys_check(tree, entry, SECTION_WALL));
    int given = 0;
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        Entry g = entry_find(entry, forms[i].key);
        if (g.value) {
            given++;
            wall->kind = forms[i].kind;
            TRY(tree_formula(tree, g, &wall->g));
        }
    }
    Entry transfer = entry_find(entry, "transfer");
    if (transfer.value && wall->kind != WALL_GRADIENT)
        return error_at(tree->error, transfer.key_place,
                        "`transfer` goes with `gradient`: { gradient = g; transfer = h; }");
    if (given != 1)
        return error_at(tree->error, wall->place,
                        "a boundary takes exactly one of `constant`, `value` and `gradient`");
    return tree_formula(tree, transfer, &wall->transfer);
}

// Sets one side of an axis, or both, or every side if `axis` is negative.
static Status read_sides(Tree *tree, Entry entry, int axis, int side, ModelBoundary *boundary) {
    if (!entry.value)
        return STATUS_OK;
    Wall wall;
    TRY(read_wall(tree, entry, &wall));
    wall.names_axis = axis >= 0;
    for (int a = 0; a < AXES; a++)
        for (int s = 0; s < 2; s++)
            if ((axis < 0 || a == axis) && (side < 0 || s == side))
                boundary->walls[a][s] = wall;
    return STATUS_OK;
}

// Tells { value = 0; } from { x = ...; }, also when the first key is misspelt.
static bool names_sides(Entry entry) {
    if (entry_member_count(entry) == 0)
        return entry_is_group(entry);
    const char *key = entry_member(entry, 0).key;
    return keys_contain(SECTION_SIDES, key) || !keys_nearest(SECTION_WALL, key);
}

Status config_boundary(Tree *tree, Entry entry, ModelBoundary *boundary) {
    static const char *const keys[AXES][3] = {
        {"x", "x_min", "x_max"}, {"y", "y_min", "y_max"}, {"z", "z_min", "z_max"}};
    if (!names_sides(entry))
        return read_sides(tree, entry, -1, -1, boundary);
    TRY(keys_check(tree, entry, SECTION_SIDES));
    TRY(read_sides(tree, entry_find(entry, "all"), -1, -1, boundary));
    for (int axis = 0; axis < AXES; axis++)
        for (int side = -1; side < 2; side++)
            TRY(read_sides(tree, entry_find(entry, keys[axis][side + 1]), axis, side, boundary));
    return STATUS_OK;
}
