//! The notation in which library functions state their types.
//!
//! Signatures are separated by `;`, as in `(vector, vector) -> real; (matrix) -> row_vector`.
//! An `int` is accepted for a `real`, also inside arrays, and is passed on as an int. Of the
//! signatures that fit, the first with the fewest such promotions gives the result's type.
//!
//! | argument | accepts |
//! |---|---|
//! | `int`, `real`, `vector`, `row_vector`, `matrix` | that type |
//! | `real[]`, `int[,]`, `vector[]`, `T[]` | arrays |
//! | `vector\|row_vector\|real[]` | any of them |
//! | `ints` | `int\|int[]` |
//! | `reals` | `real\|real[]\|vector\|row_vector` |
//! | `vectors` | `vector\|row_vector\|vector[]\|row_vector[]` |
//! | `integers` | an int, or an array of ints with any number of dimensions |
//! | `numbers` | any type without a tuple in it |
//! | `any` | any type |
//! | `T`, `U` (a capital letter) | any type, the same at each use; a mix of ints and reals is promoted before the call |
//! | `T: vector\|matrix` | the same, limited to these types |
//! | `data real` | a value that does not depend on parameters |
//!
//! | result | is |
//! |---|---|
//! | `real`, `int[]`, `T`, `T[,]`, `tuple(matrix, vector)` | that type |
//! | `each real`, `each int` | elementwise: the shape that the container arguments share, or a scalar if there are none |
//! | `draws real`, `draws int` | a scalar if all arguments are scalars, otherwise a one-dimensional array |
//!
//! Under `each`, scalars go with any container, and an `integers` argument of type `int[]` also goes
//! with a vector, `int[,]` with a matrix, and so on.
//!
//! | function | signatures |
//! |---|---|
//! | `exp` | `(numbers) -> each real` |
//! | `abs` | `(T: numbers) -> T` |
//! | `hypot` | `(numbers, numbers) -> each real` |
//! | `bessel_first_kind` | `(integers, numbers) -> each real` |
//! | `poisson_lpmf` | `(ints, reals) -> real` |
//! | `poisson_rng` | `(reals) -> draws int` |
//! | `rep_array` | `(T, int) -> T[]; (T, int, int) -> T[,]` |
//! | `head` | `(T: vector\|row_vector\|any[], int) -> T` |
//! | `pi` | `() -> real` |
//!
//! The checker derives `X_lupdf`, `X_lupmf`, `~` and truncation from `X_lpdf`, `X_lpmf`, `X_lcdf`
//! and `X_lccdf`, and keeps `_rng` functions out of the log density by their suffix.
//!
//! Operators are the functions `add`, `subtract`, `multiply`, `divide`, `int_divide` (`%/%`),
//! `modulus`, `left_divide`, `elt_multiply`, `elt_divide`, `pow`, `elt_pow`, `minus`, `plus`,
//! `transpose`, `logical_negation` and `logical_lt`, `_lte`, `_gt`, `_gte`, `_eq` and `_neq`.
