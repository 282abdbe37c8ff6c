// The decay of decay.c as a Stan model with data from memory. It samples into a run directory,
// which the command can summarise, and continues the run if that is there already.

#include <stdio.h>
#include <string.h>

#include "mcmc.h"

static const char *const program =
    "data { int N; array[N] int counts; }\n"
    "parameters { real log_activity; real rate; }\n"
    "model { counts ~ poisson_log(log_activity - rate * linspaced_vector(N, 0, N - 1)); }\n"
    "generated quantities { real half_life = log(2) / rate; }\n";

int main(int argc, char **argv) {
    // Made-up counts, one for each minute.
    const double counts[] = {97, 83, 55, 51, 33, 31, 20, 19, 11, 12, 6, 7}, minutes = 12;
    const int64_t shape[] = {12};
    mcmc_values *data = mcmc_values_new();
    mcmc_values_set(data, "N", &minutes, 0, NULL, MCMC_ROW_MAJOR);
    mcmc_values_set(data, "counts", counts, 1, shape, MCMC_ROW_MAJOR);

    mcmc_model model;
    memset(&model, 0, sizeof model);
    model.size = sizeof model;
    model.text = program;
    model.data = data;

    mcmc_options options;
    mcmc_options_init(&options, sizeof options);
    options.by_name = "{\"seed\": 1, \"metric\": \"dense\"}";
    options.directory = argc > 1 ? argv[1] : "counts-run";
    options.existing = MCMC_CONTINUE;

    mcmc_run *run;
    int32_t status = mcmc_sample_model(&model, &options, &run);
    mcmc_values_free(data);
    if (status == MCMC_OK) {
        mcmc_summary half_life;
        half_life.size = sizeof half_life;
        status = mcmc_run_summary(run, 2, &half_life);
        if (status == MCMC_OK) {
            printf("%s\nhalf-life: %.3f minutes\n", mcmc_run_report(run), half_life.mean);
        }
    }
    if (status != MCMC_OK) {
        fprintf(stderr, "%s\n", mcmc_last_error());
    }
    mcmc_run_free(run);
    return status;
}
