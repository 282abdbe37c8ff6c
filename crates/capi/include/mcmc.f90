! The Fortran 2018 interface of mcmc-engine. mcmc.h documents every field and function.
! Strings that go in must end with c_null_char; mcmc_string converts those that come out.
module mcmc
  use, intrinsic :: iso_c_binding
  implicit none

  integer(c_int32_t), parameter :: MCMC_OK = 0, MCMC_FAILED = 1, MCMC_BAD_INPUT = 2, &
                                   MCMC_NOT_CONVERGED = 3, MCMC_STOPPED = 75
  integer(c_int64_t), parameter :: MCMC_AUTO = -1, MCMC_NUTS = 1, MCMC_HMC = 2, MCMC_MH = 3, &
                                   MCMC_GIBBS = 4
  integer(c_int64_t), parameter :: MCMC_TEMPERING = 5, MCMC_ENSEMBLE = 6
  integer(c_int64_t), parameter :: MCMC_UNIFORM = 0, MCMC_LOG_UNIFORM = 1, MCMC_NORMAL = 2, &
                                   MCMC_LOG_NORMAL = 3
  integer(c_int64_t), parameter :: MCMC_REFUSE = 0, MCMC_CONTINUE = 1, MCMC_OVERWRITE = 2
  integer(c_int64_t), parameter :: MCMC_ROW_MAJOR = 1, MCMC_COLUMN_MAJOR = 2
  integer(c_int64_t), parameter :: MCMC_VERDICT_CONVERGED = 1, MCMC_VERDICT_DOUBTFUL = 2, &
                                   MCMC_VERDICT_NOT_CONVERGED = 3

  type, bind(c) :: mcmc_density
    integer(c_size_t) :: size = 0
    integer(c_int64_t) :: dim = 0
    type(c_funptr) :: evaluate = c_null_funptr
    type(c_ptr) :: context = c_null_ptr
    integer(c_int64_t) :: has_gradient = 0
    type(c_ptr) :: names = c_null_ptr, starts = c_null_ptr
    integer(c_int64_t) :: start_count = 0
    type(c_funptr) :: evaluate_many = c_null_funptr, derive = c_null_funptr
    type(c_ptr) :: derived_names = c_null_ptr, parameters = c_null_ptr
    type(c_funptr) :: evaluate_deriving = c_null_funptr
  end type

  type, bind(c) :: mcmc_parameter
    type(c_ptr) :: name
    real(c_double) :: lower, upper
    integer(c_int64_t) :: prior = MCMC_UNIFORM
    real(c_double) :: mean = 0, sd = 0
    integer(c_int64_t) :: has_reference = 0
    real(c_double) :: reference = 0
  end type

  type, bind(c) :: mcmc_model
    integer(c_size_t) :: size = 0
    type(c_ptr) :: path = c_null_ptr, text = c_null_ptr, data_path = c_null_ptr
    type(c_ptr) :: data = c_null_ptr, starts = c_null_ptr
    integer(c_int64_t) :: start_count = 0
  end type

  type, bind(c) :: mcmc_options
    integer(c_size_t) :: size
    integer(c_int64_t) :: seed, kernel, chains, first_chain, independent, superchains
    integer(c_int64_t) :: warmup, draws, thin
    real(c_double) :: target_ess
    integer(c_int64_t) :: max_draws
    real(c_double) :: target_accept
    integer(c_int64_t) :: threads
    type(c_ptr) :: checkpoint_path
    real(c_double) :: checkpoint_seconds, max_seconds
    type(c_ptr) :: handle
    type(c_funptr) :: on_draw
    type(c_ptr) :: context, by_name, directory
    integer(c_int64_t) :: existing
  end type

  type, bind(c) :: mcmc_info
    integer(c_size_t) :: size
    integer(c_int64_t) :: chains, draws, scalars, warmup, divergences, warnings, evaluations, notes
    integer(c_int64_t) :: verdict
  end type

  type, bind(c) :: mcmc_summary
    integer(c_size_t) :: size
    real(c_double) :: mean, sd, q5, q50, q95, mcse_mean, ess_bulk, ess_tail, rhat
  end type

  type, bind(c) :: mcmc_evidence
    integer(c_size_t) :: size
    real(c_double) :: log_evidence, mcse
    integer(c_int64_t) :: warnings
    type(c_ptr) :: json
  end type

  interface
    integer(c_int32_t) function mcmc_options_init(options, size) bind(c)
      import
      type(mcmc_options), intent(out) :: options
      integer(c_size_t), value :: size
    end function

    ! Leave run out to keep no draws.
    integer(c_int32_t) function mcmc_sample(density, options, run) bind(c)
      import
      type(mcmc_density), intent(in) :: density
      type(mcmc_options), intent(in) :: options
      type(c_ptr), intent(out), optional :: run
    end function

    integer(c_int32_t) function mcmc_sample_stan(model_path, data_path, init_path, options, run) &
        bind(c)
      import
      character(kind=c_char), intent(in) :: model_path(*)
      character(kind=c_char), intent(in), optional :: data_path(*), init_path(*)
      type(mcmc_options), intent(in) :: options
      type(c_ptr), intent(out), optional :: run
    end function

    integer(c_int32_t) function mcmc_sample_model(model, options, run) bind(c)
      import
      type(mcmc_model), intent(in) :: model
      type(mcmc_options), intent(in) :: options
      type(c_ptr), intent(out), optional :: run
    end function

    integer(c_int32_t) function mcmc_resume(directory, options, run) bind(c)
      import
      character(kind=c_char), intent(in) :: directory(*)
      type(mcmc_options), intent(in) :: options
      type(c_ptr), intent(out), optional :: run
    end function

    integer(c_int32_t) function mcmc_open(path, run) bind(c)
      import
      character(kind=c_char), intent(in) :: path(*)
      type(c_ptr), intent(out) :: run
    end function

    type(c_ptr) function mcmc_values_new() bind(c)
      import
    end function

    integer(c_int32_t) function mcmc_values_set(values, name, numbers, rank, shape, order) bind(c)
      import
      type(c_ptr), value :: values
      character(kind=c_char), intent(in) :: name(*)
      real(c_double), intent(in) :: numbers(*)
      integer(c_int64_t), value :: rank, order
      integer(c_int64_t), intent(in), optional :: shape(*)
    end function

    subroutine mcmc_values_free(values) bind(c)
      import
      type(c_ptr), value :: values
    end subroutine

    integer(c_int32_t) function mcmc_run_info(run, info) bind(c)
      import
      type(c_ptr), value :: run
      type(mcmc_info), intent(inout) :: info
    end function

    integer(c_int32_t) function mcmc_run_summary(run, scalar, summary) bind(c)
      import
      type(c_ptr), value :: run
      integer(c_int64_t), value :: scalar
      type(mcmc_summary), intent(inout) :: summary
    end function

    integer(c_int32_t) function mcmc_run_evidence(run, seed, evidence) bind(c)
      import
      type(c_ptr), value :: run
      integer(c_int64_t), value :: seed
      type(mcmc_evidence), intent(inout) :: evidence
    end function

    integer(c_int32_t) function mcmc_run_density_evidence(run, density, threads, seed, evidence) &
        bind(c)
      import
      type(c_ptr), value :: run
      type(mcmc_density), intent(in) :: density
      integer(c_int64_t), value :: threads, seed
      type(mcmc_evidence), intent(inout) :: evidence
    end function

    type(c_ptr) function mcmc_run_name(run, scalar) bind(c)
      import
      type(c_ptr), value :: run
      integer(c_int64_t), value :: scalar
    end function

    type(c_ptr) function mcmc_run_draws(run, name) bind(c)
      import
      type(c_ptr), value :: run
      character(kind=c_char), intent(in) :: name(*)
    end function

    type(c_ptr) function mcmc_run_report(run) bind(c)
      import
      type(c_ptr), value :: run
    end function

    type(c_ptr) function mcmc_run_json(run) bind(c)
      import
      type(c_ptr), value :: run
    end function

    subroutine mcmc_run_free(run) bind(c)
      import
      type(c_ptr), value :: run
    end subroutine

    type(c_ptr) function mcmc_handle_new() bind(c)
      import
    end function

    subroutine mcmc_handle_cancel(handle) bind(c)
      import
      type(c_ptr), value :: handle
    end subroutine

    subroutine mcmc_handle_free(handle) bind(c)
      import
      type(c_ptr), value :: handle
    end subroutine

    type(c_ptr) function mcmc_last_error() bind(c)
      import
    end function

    type(c_ptr) function mcmc_version() bind(c)
      import
    end function
  end interface

contains

  ! A copy of a string that the library returned, or an empty one for null.
  function mcmc_string(pointer) result(text)
    type(c_ptr), intent(in) :: pointer
    character(:), allocatable :: text
    character(kind=c_char), pointer :: characters(:)
    interface
      integer(c_size_t) function strlen(string) bind(c)
        import
        type(c_ptr), value :: string
      end function
    end interface

    text = ''
    if (.not. c_associated(pointer)) return
    call c_f_pointer(pointer, characters, [strlen(pointer)])
    text = transfer(characters, repeat(' ', size(characters)))
  end function
end module
