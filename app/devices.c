#include "app/commands.h"
#include "app/report.h"
#include "kernels/engine.h"

void command_devices(void) {
    Text text = {0};
    engine_list_devices(&text);
    report_result(&text);
    text_free(&text);
}
