// Estimates a decay rate from counts, with a gradient. Given a path, it saves checkpoints there
// and resumes from them, so Ctrl-C loses nothing. docs/c-interface.md says how to build it.

#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "mcmc.h"

enum { MINUTES = 12 };

// Made-up counts, one for each minute.
static double counts[MINUTES] = {97, 83, 55, 51, 33, 31, 20, 19, 11, 12, 6, 7};

// Poisson counts whose mean falls exponentially, under flat priors.
static int32_t evaluate(void *context, const double *point, double *log_density, double *gradient) {
    const double *observed = (const double *)context;
    *log_density = 0;
    for (int minute = 0; minute < MINUTES; minute++) {
        double log_mean = point[0] - point[1] * minute, mean = exp(log_mean);
        *log_density += observed[minute] * log_mean - mean;
        if (gradient) {
            gradient[0] += observed[minute] - mean;
            gradient[1] -= (observed[minute] - mean) * minute;
        }
    }
    return 0;
}

static mcmc_handle *handle;

static void interrupt(int number) {
    (void)number;
    mcmc_handle_cancel(handle);
}

int main(int argc, char **argv) {
    mcmc_density density;
    memset(&density, 0, sizeof density);
    density.size = sizeof density;
    density.dim = 2;
    density.names = "log_activity, rate";
    density.evaluate = evaluate;
    density.context = counts;
    density.has_gradient = 1;

    mcmc_options options;
    mcmc_options_init(&options, sizeof options);
    options.seed = 1;
    options.checkpoint_path = argc > 1 ? argv[1] : NULL;
    options.handle = handle = mcmc_handle_new();
    signal(SIGINT, interrupt);

    mcmc_run *run;
    int32_t status = mcmc_sample(&density, &options, &run);
    signal(SIGINT, SIG_DFL);
    mcmc_handle_free(handle);
    if (status != MCMC_OK) {
        fprintf(stderr, "%s\n", mcmc_last_error());
        mcmc_run_free(run);
        return status;
    }
    puts(mcmc_run_report(run));

    mcmc_info info;
    info.size = sizeof info;
    mcmc_run_info(run, &info);
    const double *rates = mcmc_run_draws(run, "rate");
    double half_life = 0;
    for (int64_t i = 0; i < info.chains * info.draws; i++) {
        half_life += log(2) / rates[i] / (double)(info.chains * info.draws);
    }
    printf("half-life: %.3f minutes\n", half_life);
    mcmc_run_free(run);
    return 0;
}
