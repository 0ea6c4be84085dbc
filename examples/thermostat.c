// A program steers a simulation: it adjusts a heater at one end of a rod, until the far end is warm
// enough. Build it with
//
//     cc thermostat.c $(pkg-config --cflags --libs cusim) -lm
#include <cusim.h>
#include <math.h>
#include <stdio.h>

enum { CELLS = 50, ROUNDS = 40, STEPS = 5000 };

static const double target = 20;

// The rod is 1 long, and loses heat all along.
static const char rod[] = "grid = { size = 50; length = 1; };"
                          "parameters = { power = 1; };"
                          "boundary = \"no_flux\";"
                          "fields = { u = { }; };"
                          "equations = \"du/dt = laplacian(u) - 4*u + (ix == 0) * power / dx\";"
                          "time = { dt = 1e-4; };";

static cusim_status steer(cusim_sim *sim, double *power, cusim_error *error) {
    cusim_status status = CUSIM_OK;
    for (int i = 0; i < ROUNDS && status == CUSIM_OK; i++) {
        char line[64];
        const char *override = line;
        (void)snprintf(line, sizeof line, "power=%.17g", *power); // it fits
        const cusim_settings settings = {.overrides = &override, .override_count = 1};
        double u[CELLS];
        status = cusim_set(sim, &settings, error);
        if (status == CUSIM_OK)
            status = cusim_step(sim, STEPS, error);
        if (status == CUSIM_OK)
            status = cusim_read(sim, "u", u, sizeof u, error);
        if (status == CUSIM_OK)
            *power += 4 * (target - u[CELLS - 1]);
    }
    return status;
}

int main(void) {
    const cusim_config config = {.text = rod};
    cusim_sim *sim;
    cusim_error error;
    double power = 1;
    cusim_status status = cusim_open(&config, NULL, &sim, &error);
    if (status == CUSIM_OK)
        status = steer(sim, &power, &error);
    cusim_close(sim);
    if (status != CUSIM_OK) {
        (void)fprintf(stderr, "%s: %s\n", error.place, error.message);
        return (int)status;
    }
    // At rest, u = power * cosh(2 (1 - x)) / (2 sinh 2).
    double expected = target * 2 * sinh(2);
    printf("The heater settles at %.2f, and in theory at %.2f.\n", power, expected);
    return fabs(power / expected - 1) < 1e-3 ? 0 : CUSIM_DIVERGED;
}
