// H5Ocopy alone would leave references pointing into the old file. So objects are copied first,
// without attributes, and what can hold a reference follows when every object has its place.
#include "io/result/extras.h"

#include "base/memory.h"

#include <hdf5_hl.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *path;
    H5L_type_t type;
    hobj_ref_t old, new; // of a hard link's object
    bool placed;         // it is in the new file
    bool added;          // by a user
    bool first;          // of the links to its object
} Link;

typedef struct {
    Hdf5Scope *scope;
    hid_t from, to, group_creation;
    Arena arena;
    Link *links; // a group's before those in it
    int link_count;
    void *objects; // a search tree of first links, by `old`
    bool any_added;
    hid_t target; // the object that is getting its attributes
    bool target_is_added;
    Status status;
} Copier;

static int by_old_reference(const void *a, const void *b) {
    const Link *left = a, *right = b;
    return (left->old > right->old) - (left->old < right->old);
}

static const Link *find_object(const Copier *copier, hobj_ref_t old) {
    Link *const *found = tfind(&(Link){.old = old}, &copier->objects, by_old_reference);
    return found ? *found : NULL;
}

static herr_t collect_link(hid_t root, const char *path, const H5L_info_t *info, void *context) {
    Copier *copier = context;
    Link *link = APPEND(copier->links, copier->link_count);
    link->path = arena_string(&copier->arena, path, strlen(path));
    link->type = info->type;
    return link->type == H5L_TYPE_HARD ? H5Rcreate(&link->old, root, path, H5R_OBJECT, -1) : 0;
}

static Status note_placed(Copier *copier, Link *link) {
    link->placed = true;
    if (link->type != H5L_TYPE_HARD)
        return STATUS_OK;
    TRY(hdf5_check(copier->scope, H5Rcreate(&link->new, copier->to, link->path, H5R_OBJECT, -1)));
    Link **kept = tsearch(link, &copier->objects, by_old_reference);
    link->first = kept && *kept == link;
    return hdf5_check(copier->scope, kept ? 0 : -1);
}

static Status copy_symbolic_link(Copier *copier, const char *path) {
    Hdf5Scope *scope = copier->scope;
    H5L_info_t info;
    TRY(hdf5_check(scope, H5Lget_info(copier->from, path, &info, H5P_DEFAULT)));
    char *value = arena_new(&copier->arena, info.u.val_size, 1);
    TRY(hdf5_check(scope, H5Lget_val(copier->from, path, value, info.u.val_size, H5P_DEFAULT)));
    if (info.type == H5L_TYPE_SOFT)
        return hdf5_check(scope, H5Lcreate_soft(value, copier->to, path, H5P_DEFAULT, H5P_DEFAULT));
    const char *file, *object;
    TRY(hdf5_check(scope, H5Lunpack_elink_val(value, info.u.val_size, NULL, &file, &object)));
    return hdf5_check(scope,
                      H5Lcreate_external(file, object, copier->to, path, H5P_DEFAULT, H5P_DEFAULT));
}

static Status copy_link(Copier *copier, const Link *link) {
    Hdf5Scope *scope = copier->scope;
    hid_t to = copier->to, object, how;
    if (link->type != H5L_TYPE_HARD)
        return copy_symbolic_link(copier, link->path);
    const Link *twin = find_object(copier, link->old);
    if (twin)
        return hdf5_check(scope,
                          H5Lcreate_hard(to, twin->path, to, link->path, H5P_DEFAULT, H5P_DEFAULT));
    TRY(hdf5_hold(scope, H5Oopen(copier->from, link->path, H5P_DEFAULT), &object));
    if (H5Iget_type(object) == H5I_GROUP)
        return hdf5_hold(
            scope, H5Gcreate2(to, link->path, H5P_DEFAULT, copier->group_creation, H5P_DEFAULT),
            &object);
    TRY(hdf5_hold(scope, H5Pcreate(H5P_OBJECT_COPY), &how));
    TRY(hdf5_check(scope, H5Pset_copy_object(how, H5O_COPY_WITHOUT_ATTR_FLAG)));
    return hdf5_check(scope, H5Ocopy(copier->from, link->path, to, link->path, how, H5P_DEFAULT));
}

// cusim's own objects come first, so that a user's link to one of them copies nothing.
static Status place_objects(Copier *copier) {
    for (int adding = 0; adding < 2; adding++)
        for (Link *link = copier->links; link < copier->links + copier->link_count; link++) {
            if (link->placed)
                continue;
            bool exists = H5Lexists(copier->to, link->path, H5P_DEFAULT) > 0;
            int mark = copier->scope->count;
            link->added = adding && !exists;
            copier->any_added |= link->added;
            if (link->added)
                TRY(copy_link(copier, link));
            TRY(hdf5_close(copier->scope, mark));
            if (exists || adding)
                TRY(note_placed(copier, link));
        }
    return STATUS_OK;
}

// A reference that led nowhere becomes null.
static Status redirect_reference(Copier *copier, hid_t type, char *value) {
    Hdf5Scope *scope = copier->scope;
    hobj_ref_t reference = 0;
    if (H5Tequal(type, H5T_STD_REF_OBJ) > 0) {
        memcpy(&reference, value, sizeof reference);
        const Link *link = find_object(copier, reference);
        memcpy(value, link ? &link->new : &(hobj_ref_t){0}, sizeof reference);
        return STATUS_OK;
    }
    hid_t dataset = H5Rdereference2(copier->from, H5P_DEFAULT, H5R_DATASET_REGION, value), region;
    if (dataset >= 0) {
        TRY(hdf5_hold(scope, dataset, &dataset));
        TRY(hdf5_check(scope, H5Rcreate(&reference, dataset, ".", H5R_OBJECT, -1)));
        TRY(hdf5_hold(scope, H5Rget_region(copier->from, H5R_DATASET_REGION, value), &region));
    }
    const Link *link = dataset >= 0 ? find_object(copier, reference) : NULL;
    memset(value, 0, H5Tget_size(type));
    return hdf5_check(
        scope, link ? H5Rcreate(value, copier->to, link->path, H5R_DATASET_REGION, region) : 0);
}

// Points the references among `count` values at the new file.
static Status redirect(Copier *copier, hid_t type, char *values, size_t count) {
    Hdf5Scope *scope = copier->scope;
    if (H5Tdetect_class(type, H5T_REFERENCE) <= 0)
        return STATUS_OK;
    H5T_class_t class = H5Tget_class(type);
    size_t size = H5Tget_size(type);
    int mark = scope->count, members = class == H5T_COMPOUND ? H5Tget_nmembers(type) : 0;
    for (char *value = values; value < values + count * size; value += size) {
        hid_t part;
        for (unsigned member = 0; (int)member < members; member++) {
            TRY(hdf5_hold(scope, H5Tget_member_type(type, member), &part));
            TRY(redirect(copier, part, value + H5Tget_member_offset(type, member), 1));
        }
        if (class == H5T_REFERENCE) {
            TRY(redirect_reference(copier, type, value));
        } else if (class != H5T_COMPOUND) {
            TRY(hdf5_hold(scope, H5Tget_super(type), &part));
            hvl_t list = {size / H5Tget_size(part), value};
            if (class == H5T_VLEN)
                memcpy(&list, value, sizeof list);
            TRY(redirect(copier, part, list.p, list.len));
        }
        hdf5_release(scope, mark);
    }
    return STATUS_OK;
}

// Copies all values between two attributes, or two datasets, of one type and shape.
static Status copy_values(Copier *copier, hid_t from, hid_t to, hid_t type, hid_t space) {
    Hdf5Scope *scope = copier->scope;
    hssize_t count = H5Sget_simple_extent_npoints(space);
    if (count <= 0)
        return hdf5_check(scope, count);
    bool attribute = H5Iget_type(from) == H5I_ATTR;
    char *values = memory_new((size_t)count, H5Tget_size(type));
    Status status;
    TRY_OR_CLEAN(
        hdf5_check(scope, attribute ? H5Aread(from, type, values)
                                    : H5Dread(from, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values)));
    TRY_OR_CLEAN(redirect(copier, type, values, (size_t)count));
    status =
        hdf5_check(scope, attribute ? H5Awrite(to, type, values)
                                    : H5Dwrite(to, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values));
done:
    (void)H5Dvlen_reclaim(type, space, H5P_DEFAULT, values); // a failure only leaks
    free(values);
    return status;
}

// Labels follow the config, unless a user has set them: h5py and netCDF store text in other ways
// than hdf5_write_text. The lists of dimension scales include those of users' datasets.
static bool is_wanted(const Copier *copier, const char *name, hid_t type, bool exists) {
    if (!strcmp(name, "title") || !strcmp(name, "units") || !strcmp(name, "long_name"))
        return copier->target_is_added || H5Tis_variable_str(type) != 0 ||
               H5Tget_class(type) != H5T_STRING || H5Tget_cset(type) != H5T_CSET_UTF8;
    if (!strcmp(name, DIMENSION_LIST) || !strcmp(name, REFERENCE_LIST))
        return !exists || copier->any_added;
    return !exists;
}

static Status copy_attribute(Copier *copier, hid_t object, const char *name) {
    Hdf5Scope *scope = copier->scope;
    hid_t old, new, stored, type, space;
    htri_t exists = H5Aexists(copier->target, name);
    TRY(hdf5_check(scope, exists));
    TRY(hdf5_hold(scope, H5Aopen(object, name, H5P_DEFAULT), &old));
    TRY(hdf5_hold(scope, H5Aget_type(old), &stored));
    if (!is_wanted(copier, name, stored, exists))
        return STATUS_OK;
    if (exists)
        TRY(hdf5_check(scope, H5Adelete(copier->target, name)));
    TRY(hdf5_hold(scope, H5Tcopy(stored), &type)); // a named type belongs to the old file
    TRY(hdf5_hold(scope, H5Aget_space(old), &space));
    TRY(hdf5_hold(scope, H5Acreate2(copier->target, name, type, space, H5P_DEFAULT, H5P_DEFAULT),
                  &new));
    return copy_values(copier, old, new, type, space);
}

static herr_t visit_attribute(hid_t object, const char *name, const H5A_info_t *info,
                              void *context) {
    (void)info;
    Copier *copier = context;
    int mark = copier->scope->count;
    copier->status = copy_attribute(copier, object, name);
    if (copier->status == STATUS_OK)
        copier->status = hdf5_close(copier->scope, mark);
    return copier->status != STATUS_OK;
}

static Status fill_object(Copier *copier, const Link *link) {
    Hdf5Scope *scope = copier->scope;
    hid_t old, type, space;
    TRY(hdf5_hold(scope, H5Oopen(copier->from, link->path, H5P_DEFAULT), &old));
    TRY(hdf5_hold(scope, H5Oopen(copier->to, link->path, H5P_DEFAULT), &copier->target));
    copier->target_is_added = link->added;
    TRY(hdf5_check(scope,
                   H5Aiterate2(old, H5_INDEX_NAME, H5_ITER_INC, NULL, visit_attribute, copier)));
    TRY(copier->status);
    if (!link->added || H5Iget_type(old) != H5I_DATASET)
        return STATUS_OK;
    TRY(hdf5_hold(scope, H5Dget_type(old), &type));
    TRY(hdf5_hold(scope, H5Dget_space(old), &space));
    return H5Tdetect_class(type, H5T_REFERENCE) > 0
               ? copy_values(copier, old, copier->target, type, space)
               : STATUS_OK;
}

static Status copy(Copier *copier) {
    Hdf5Scope *scope = copier->scope;
    TRY(hdf5_check(scope,
                   collect_link(copier->from, "/", &(H5L_info_t){.type = H5L_TYPE_HARD}, copier)));
    TRY(hdf5_check(scope,
                   H5Lvisit(copier->from, H5_INDEX_CRT_ORDER, H5_ITER_INC, collect_link, copier)));
    TRY(note_placed(copier, &copier->links[0]));
    TRY(place_objects(copier));
    int mark = scope->count;
    for (int i = 0; i < copier->link_count; i++) {
        if (copier->links[i].first)
            TRY(fill_object(copier, &copier->links[i]));
        TRY(hdf5_close(scope, mark));
    }
    return STATUS_OK;
}

static void leave_link(void *link) {
    (void)link;
}

Status extras_copy(Hdf5Scope *scope, hid_t from, hid_t to, hid_t group_creation) {
    Copier copier = {.scope = scope, .from = from, .to = to, .group_creation = group_creation};
    Status status = copy(&copier);
    tdestroy(copier.objects, leave_link);
    free(copier.links);
    arena_free(&copier.arena);
    return status;
}
