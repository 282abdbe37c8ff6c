! Estimates a decay rate from counts, without a gradient. docs/c-interface.md says how to build it.
module decay_model
  use, intrinsic :: iso_c_binding
  implicit none

  ! Made-up counts, one for each minute.
  real(c_double), parameter :: counts(0:11) = [97, 83, 55, 51, 33, 31, 20, 19, 11, 12, 6, 7]

contains

  ! Many threads call this at once: recursive keeps its local variables on their stacks.
  recursive integer(c_int32_t) function evaluate(context, point, log_density, gradient) bind(c)
    type(c_ptr), value :: context, gradient
    real(c_double), intent(in) :: point(2)
    real(c_double), intent(out) :: log_density
    real(c_double) :: log_means(0:11)
    integer :: minute

    log_means = [(point(1) - point(2)*minute, minute=0, 11)]
    log_density = sum(counts*log_means - exp(log_means))
    evaluate = 0
  end function
end module

program decay
  use decay_model
  use mcmc
  implicit none
  character(kind=c_char, len=32), target :: names = 'log_activity, rate'//c_null_char
  real(c_double), target :: start(2) = [4.0d0, 0.1d0]
  real(c_double), pointer :: rates(:, :)
  type(mcmc_density) :: density
  type(mcmc_options) :: options
  type(mcmc_info) :: info
  type(mcmc_summary) :: rate
  type(c_ptr) :: run

  density%size = c_sizeof(density)
  density%dim = 2
  density%names = c_loc(names)
  density%evaluate = c_funloc(evaluate)
  density%starts = c_loc(start)
  density%start_count = 1

  call check(mcmc_options_init(options, c_sizeof(options)))
  options%seed = 1
  options%target_ess = 4000
  call check(mcmc_sample(density, options, run))

  rate%size = c_sizeof(rate)
  call check(mcmc_run_summary(run, 1_c_int64_t, rate))
  print '(a, f6.4, a, f6.4, a, f5.3)', 'rate: ', rate%mean, ' +- ', rate%sd, ', R-hat ', rate%rhat

  info%size = c_sizeof(info)
  call check(mcmc_run_info(run, info))
  call c_f_pointer(mcmc_run_draws(run, 'rate'//c_null_char), rates, [info%draws, info%chains])
  print '(a, f5.3, a)', 'half-life: ', sum(log(2.0d0)/rates)/size(rates), ' minutes'
  call mcmc_run_free(run)

contains

  subroutine check(status)
    integer(c_int32_t), intent(in) :: status
    if (status /= MCMC_OK) error stop mcmc_string(mcmc_last_error())
  end subroutine
end program
