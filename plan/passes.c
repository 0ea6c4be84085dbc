#include "plan/passes.h"

#include "plan/ahead.h"
#include "plan/bookkeeping.h"
#include "plan/keep.h"
#include "plan/lines.h"
#include "plan/merge.h"
#include "plan/packing.h"
#include "plan/periods.h"
#include "plan/renumber.h"
#include "plan/rewrite.h"
#include "plan/sources.h"
#include "plan/steady.h"

void passes_run(const Program *source, const PassOptions *options, Program *planned) {
    rewrite_start(source, planned);
    if (!options->compiles)
        return;
    if (options->fuses) {
        ahead_find(planned);
        periods_add_plain_step(planned);
        bookkeeping_move_aside(planned);
        merge_stages(planned);
        keep_values(planned);
    }
    steady_take_out(planned);
    lines_make(planned);
    if (!options->whole_fields)
        packing_find(planned);
    if (options->weigh)
        tables_make(planned, options->weigh, options->deep);
    periods_split_step(planned);
    renumber_nodes(planned);
    sources_take_out(planned);
}
