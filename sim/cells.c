#include "sim/cells.h"

static Status read_cells(void *engine, int field, const Box *box, void *cells, Error *error) {
    return engine_read(engine, field, box, cells, error);
}

static Status load_cells(void *engine, int field, const Box *box, const void *cells, Error *error) {
    return engine_load(engine, field, box, cells, error);
}

CellSource cells_of_engine(Engine *engine) {
    return (CellSource){read_cells, engine, engine_facts(engine)->owned};
}

CellSink cells_into_engine(Engine *engine) {
    return (CellSink){load_cells, engine, engine_facts(engine)->owned};
}
