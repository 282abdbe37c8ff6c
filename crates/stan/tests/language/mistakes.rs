//! What the parser and the checker say about a wrong model.

use mcmc_stan::Program;
use miette::Diagnostic;

use crate::harness::{assert_refused, model_of_x};

#[test]
fn an_error_has_a_position_a_snippet_and_advice() {
    let text = "parameters {\n  real sigma; // é\n}\nmodel {\n  /* é */ sigam ~ normal(0, 1);\n}";
    let error = Program::parse(text, "m.stan").err().unwrap();
    assert_eq!(error.to_string(), "m.stan:5:11: `sigam` is not declared");
    assert_eq!(error.help().unwrap().to_string(), "did you mean `sigma`?");
    let label = error.labels().unwrap().next().unwrap();
    assert_eq!(
        error.source_code().unwrap().read_span(label.inner(), 0, 0).unwrap().data(),
        b"sigam"
    );
}

#[test]
fn mistakes_in_the_layout_of_a_program() {
    for (text, cause) in [
        ("", "expected the name of a block, found the end of the file"),
        ("model { } data { }", "the `data` block cannot come after the `model` block"),
        ("data { int N;\nmodel { }", "m.stan:1:6: this `{` has no closing `}`"),
        ("data { int N\n int K; }", "m.stan:1:12: expected `;`"),
        ("model { /* ", "no closing `*/`"),
        ("data { real a.b; }", "a name cannot contain a dot"),
        ("data { real \u{3c3}; }", "U+03C3"),
        ("data { int N = 3; }", "can only declare variables"),
        ("data { real target; }", "`target` is reserved"),
        ("data { matrix[2] m; }", "the number of sizes of matrix is 2, not 1"),
        ("data { int<lower=0.5> n; }", "this constraint must be `int`, not `real`"),
        ("data { int<offset=1> n; }", "an int cannot have an offset"),
        ("data { real<lower=[1]> y; }", "must be `real`, not `row_vector`"),
        ("data { vector[2.0] v; }", "a size must be `int`, not `real`"),
        ("data { real y; } parameters { real y; }", "`y` is already declared"),
        ("data { real y; } model { y = 1; }", "it belongs to the `data` block"),
        ("parameters { int k; vector[k] v; }", "must be data, and `k` is not"),
        ("generated quantities { vector[poisson_rng(1)] v; }", "must be data"),
        ("transformed parameters { int k = 1; }", "the transformed parameter `k` holds ints"),
        ("model { real y; } generated quantities { real z = y; }", "`y` is not declared"),
        ("transformed parameters { target += 1; }", "allowed only in `model` and `_lp` functions"),
        ("generated quantities { real y = normal_lupdf(0 | 0, 1); }", "allowed only in `model`"),
        ("generated quantities { real y = target(); }", "allowed only in"),
    ] {
        assert_refused(text, cause);
    }
}

#[test]
fn mistakes_in_statements() {
    for (body, cause) in [
        ("x ~ normla(0, 1);", "there is no distribution `normla` [did you mean `normal`?]"),
        ("x ~ normal_lpdf(0, 1);", "after `~`, write `normal`"),
        ("x ~ normal(0);", "does not take (real, int) [it takes"),
        ("x ~ poisson(1);", "`poisson_lpmf` does not take (real, int)"),
        ("target += normal(x, 0, 1);", "write `y ~ normal(...)` or `normal_lpdf(y | ...)`"),
        ("target += normal_lpdf(x, 0, 1);", "needs `|` after its first argument"),
        ("target += exp(x | 1);", "`exp` takes no `|`"),
        ("target += inv_logti(x);", "did you mean `inv_logit`?"),
        ("target += (x, x);", "a tuple cannot be added"),
        ("target += normal_rng(0, 1);", "`normal_rng` is allowed only in `transformed data`"),
        ("target += [x]' * [x]';", "use `.*`"),
        ("target += {x} + 1;", "arrays have no arithmetic"),
        ("target += [x][1, 1];", "too many indices"),
        ("target += [x][x];", "an index must be `int` or `array[] int`, not `real`"),
        ("target += (x, x).3;", "has no member `.3`"),
        ("target += 1 ? x : [x];", "one arm of `?:` is `real`"),
        ("target += {x, [x]};", "this element is `row_vector`"),
        ("target += 3000000000;", "too large for an int"),
        ("jacobian += x;", "allowed only in `transformed parameters`"),
        ("int n = x;", "the value of `n` must be `int`, not `real`"),
        ("int n = 1; n /= 2.0;", "must be `int`, not `real`"),
        ("vector[1] v = [x];", "transpose it"),
        ("vector[2] v; v[1:2][1] = x;", "only the last brackets"),
        ("real a, b; (a, b) = (x, x, x);", "cannot be unpacked into 2 variables"),
        ("real<lower=0> y;", "a local variable cannot have a constraint"),
        ("double y;", "`double` is not the name of a type"),
        ("exp(x) = 1;", "only a variable or a part of one"),
        ("exp(x);", "the value of `exp` is not used"),
        ("for (i in 1:3) i = 2;", "it is the variable of a loop"),
        ("for (i in 3) { }", "a range is written `1:N`"),
        ("for (i in 1:x) { }", "the bound of a loop must be `int`"),
        ("if ([x]) { }", "a condition must be `int`"),
        ("break;", "only in loops"),
        ("return;", "only in functions"),
    ] {
        assert_refused(&model_of_x("", body), cause);
    }
}

#[test]
fn mistakes_in_functions() {
    let both = "real f(int a, real b) { return 1; } real f(real a, int b) { return 2; }";
    for (functions, body, cause) in [
        ("real f(real a) { if (a > 0) return 1; }", "", "can end without returning"),
        ("real f(real a) { a = 1; return a; }", "", "it is an argument"),
        ("real f() { return x; }", "", "a function sees only its arguments"),
        ("real f() { return [1]; }", "", "the result must be `real`"),
        ("void f() { return 1; }", "", "cannot return a value"),
        ("real f(real a);", "", "`f` is declared, but not defined"),
        ("void f(real a) { } void f(real b) { }", "", "`f(real)` is already defined"),
        ("void f(vector[2] a) { }", "", "a function's types have no sizes"),
        ("real f_lpdf(int y) { return 1; }", "", "must end in `_lpmf`"),
        ("int f_lpdf(real y) { return 1; }", "", "must return `real`"),
        ("real f_lupdf(real y) { return 1; }", "", "define `f_lpdf`"),
        ("void f(real a) { a ~ normal(0, 1); }", "", "`_lp` functions"),
        ("real f() { return normal_rng(0, 1); }", "", "`_rng` functions"),
        ("void f() { }", "target += f();", "`f` returns no value"),
        ("real f(data real a) { return a; }", "target += f(2 * x);", "this argument must be data"),
        (both, "target += f(1, 1);", "fits both `(int, real)` and `(real, int)`"),
        (both, "target += f(x, x);", "`f` does not take (real, real) [it takes\n  (int, real)"),
        (
            "vector f(real t) { return [t]'; }",
            "print(ode_rk45(f, [x]', 0, {1}));",
            "must take (real, vector)",
        ),
        ("", "print(ode_rk45(exp, [x]', 0, {1}));", "must name one of your functions"),
    ] {
        assert_refused(&model_of_x(functions, body), cause);
    }
}

#[test]
fn what_is_not_supported_is_refused_by_name() {
    for (body, cause) in [
        ("print(laplace_marginal(f));", "`laplace_marginal`: Laplace approximations"),
        (
            "1 ~ laplace_marginal_poisson_log(f);",
            "`laplace_marginal_poisson_log`: Laplace approximations",
        ),
    ] {
        assert_refused(
            &model_of_x("", &format!("\n{body}")),
            &format!("{cause} are not supported"),
        );
        assert_refused(&model_of_x("", &format!("\n{body}")), "m.stan:2:");
    }
}

#[test]
fn ints_may_be_parameters() {
    let text = "parameters { array[3] int<lower=1, upper=2> z; vector[2] mu; }
        transformed parameters { int ones = 6 - sum(z); }
        model { z ~ categorical([0.5, 0.5]'); for (n in 1:3) if (z[n] > ones) 0 ~ normal(mu[z[n]], 1); }";
    assert!(Program::parse(text, "m.stan").is_ok());
}
