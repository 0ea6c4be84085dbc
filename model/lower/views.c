#include "model/lower/views.h"

static int add_view(Lowering *lowering, ViewUse use) {
    *APPEND(lowering->views, lowering->program->view_count) = use;
    return lowering->program->view_count - 1;
}

int views_inner(Lowering *lowering, int field) {
    for (int view = 0; view < lowering->program->view_count; view++)
        if (lowering->views[view].field == field)
            return view;
    return add_view(lowering, (ViewUse){.field = field, .owner = NO_OWNER});
}

int views_outer(Lowering *lowering, int field, int owner, Reached reached) {
    ViewUse wanted = {field, owner,
                      .reached =
                          fields_have(lowering->timed_walls, owner) ? reached : (Reached){0}};
    for (int view = 0; view < lowering->program->view_count; view++) {
        ViewUse *use = &lowering->views[view];
        bool is_then = use->reached.time_offset == wanted.reached.time_offset &&
                       use->reached.ends_step == wanted.reached.ends_step;
        if (use->field == field && (use->owner == NO_OWNER || is_then)) {
            *use = wanted;
            return view;
        }
    }
    return add_view(lowering, wanted);
}

int views_homogeneous(Lowering *lowering, int field, int owner, Reached reached) {
    int view = views_outer(lowering, field, owner, reached);
    lowering->views[view].is_homogeneous = true;
    return view;
}
