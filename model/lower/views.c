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

int views_outer(Lowering *lowering, int field, int owner, double time_offset) {
    ViewUse wanted = {field, owner,
                      .time_offset = fields_have(lowering->timed_walls, owner) ? time_offset : 0};
    for (int view = 0; view < lowering->program->view_count; view++) {
        ViewUse *use = &lowering->views[view];
        if (use->field == field &&
            (use->owner == NO_OWNER || use->time_offset == wanted.time_offset)) {
            *use = wanted;
            return view;
        }
    }
    return add_view(lowering, wanted);
}

int views_homogeneous(Lowering *lowering, int field, int owner, double time_offset) {
    int view = views_outer(lowering, field, owner, time_offset);
    lowering->views[view].is_homogeneous = true;
    return view;
}
