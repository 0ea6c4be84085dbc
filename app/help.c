#include "app/commands.h"
#include "app/report.h"
#include "base/ranks.h"

static const struct {
    const char *arguments, *purpose, *details, *examples;
} pages[COMMAND_COUNT] = {
    [COMMAND_NONE] = {"COMMAND [OPTION]...",
                      "Stencil simulations from a short config, on GPUs and CPUs",
                      "`cusim COMMAND --help` lists the options of a command.\n",
                      "  cusim run heat.cfg\n"
                      "  cusim show heat.h5 --field u\n"
                      "  cusim plot heat.h5 -o heat.png\n"},
    [COMMAND_RUN] =
        {"CONFIG [OPTION]...", "Run a config and write its result as HDF5",
         "Exit codes: 0 finished; 1 the machine failed; 2 bad input; 3 the numbers failed;\n"
         "75 stopped with a checkpoint, by --max-wall or a signal such as SIGTERM.\n",
         "  cusim run heat.cfg\n"
         "  cusim run heat.cfg -s D=0.5 -s 'grid.size=[512,512]' -o runs/fine.h5\n"
         "  cusim run heat.cfg --backend cuda --verify\n"
         "  mpirun -n 8 cusim run heat.cfg --resume --max-wall 2h\n"},
    [COMMAND_CHECK] =
        {"CONFIG [OPTION]...", "Validate a config and print its plan, without running it",
         "It needs no GPU and writes no result. It takes every option of `cusim run`.\n",
         "  cusim check heat.cfg\n"
         "  cusim check heat.cfg --backend cuda -s 'grid.size=[16384,16384]'\n"
         "  cusim check heat.cfg --emit cuda > heat.cu\n"},
    [COMMAND_SHOW] = {"FILE.h5 [OPTION]...",
                      "Print what a result holds, or draw a field in the terminal",
                      "A small field is printed as numbers. The run may be going on, or killed.\n",
                      "  cusim show heat.h5\n"
                      "  cusim show heat.h5 --field u --frame 0 --slice z=16\n"
                      "  cusim show heat.h5 --record profile\n"
                      "  cusim show heat.h5 --csv > diagnostics.csv\n"
                      "  cusim show heat.h5 --config > again.cfg\n"},
    [COMMAND_PLOT] =
        {"FILE.h5 -o OUT.png [OPTION]...", "Draw a field, or curves of diagnostics, as a picture",
         "By default it draws the last frame of the first field. `--frame all` writes\n"
         "OUT_0000.png, OUT_0001.png and so on, all on one scale.\n",
         "  cusim plot heat.h5 -o heat.png\n"
         "  cusim plot heat.h5 --field u --frame all --range 0,1 -o movie/u.png\n"
         "  cusim plot shot.h5 --record gather -o gather.png\n"
         "  cusim plot heat.h5 --series u_max,u_mean --log -o decay.pdf\n"},
    [COMMAND_DEVICES] = {"", "List the back ends and GPUs, and why any cannot be used",
                         "`--backend auto` takes the first that works.\n", "  cusim devices\n"},
};

void command_help(Command command) {
    Text text = {0};
    text_add(&text, "Usage: cusim");
    if (command != COMMAND_NONE)
        text_printf(&text, " %s", options_command_name(command));
    text_printf(&text, "%s%s\n\n%s.\n%s", *pages[command].arguments ? " " : "",
                pages[command].arguments, pages[command].purpose, pages[command].details);
    if (command == COMMAND_NONE) {
        text_add(&text, "\nCommands:\n");
        for (Command listed = COMMAND_RUN; listed < COMMAND_COUNT; listed++)
            text_printf(&text, "  %-9s%s\n", options_command_name(listed), pages[listed].purpose);
    }
    text_add(&text, "\nOptions:\n");
    options_describe(command, &text);
    text_printf(&text, "\nExamples:\n%s", pages[command].examples);
    report_result(&text);
    text_free(&text);
}

void command_version(void) {
    Text text = {0};
    text_add(&text, "cusim " CUSIM_VERSION "\nfeatures: " CUSIM_FEATURES "\n");
    text_printf(&text, "slurm: --mpi=%s\n", ranks_slurm_plugin());
    report_result(&text);
    text_free(&text);
}
