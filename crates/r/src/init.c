/* Registers the functions of rust/lib.rs. R's errors are raised here, outside Rust's frames. */

#include <stdint.h>

#include <R_ext/Rdynload.h>
#include <Rinternals.h>

SEXP savvy_job_start__ffi(SEXP, SEXP);
SEXP savvy_job_poll__ffi(SEXP);
SEXP savvy_job_cancel__ffi(SEXP);
SEXP savvy_job_abandon__ffi(SEXP);
SEXP savvy_density_map__ffi(SEXP, SEXP, SEXP);

/* savvy marks a failure in the lowest bit. The rest is a message, or a jump that was held up. */
static SEXP checked(SEXP result) {
    uintptr_t bits = (uintptr_t)result;
    if (bits & 1) {
        SEXP cause = PROTECT((SEXP)(bits - 1));
        if (TYPEOF(cause) == CHARSXP) Rf_errorcall(R_NilValue, "%s", CHAR(cause));
        R_ContinueUnwind(cause);
    }
    return result;
}

static SEXP job_start(SEXP operation, SEXP arguments) {
    return checked(savvy_job_start__ffi(operation, arguments));
}

static SEXP job_poll(SEXP job) { return checked(savvy_job_poll__ffi(job)); }

static SEXP job_cancel(SEXP job) { return checked(savvy_job_cancel__ffi(job)); }

static SEXP job_abandon(SEXP job) { return checked(savvy_job_abandon__ffi(job)); }

static SEXP density_map(SEXP density, SEXP map, SEXP columns) {
    return checked(savvy_density_map__ffi(density, map, columns));
}

void R_init_mcmcengine(DllInfo *library) {
    static const R_CallMethodDef calls[] = {
        {"job_start", (DL_FUNC)job_start, 2},     {"job_poll", (DL_FUNC)job_poll, 1},
        {"job_cancel", (DL_FUNC)job_cancel, 1},   {"job_abandon", (DL_FUNC)job_abandon, 1},
        {"density_map", (DL_FUNC)density_map, 3}, {NULL, NULL, 0},
    };
    R_registerRoutines(library, NULL, calls, NULL, NULL);
    R_useDynamicSymbols(library, FALSE);
}
