//! The verdict of the check that ends a run.

use mcmc_core::algorithm::Notice;
use mcmc_diag::{Role, Shortfall, StickyValue, Summary};

use super::exact::Finding;
use super::rule::Rule;
use crate::Status;

/// How sampling ended.
pub(crate) struct Ending {
    pub status: Status,
    pub shortfalls: Vec<(String, Shortfall)>,
    pub summaries: Vec<Summary>,
    pub notice: Option<Notice>,
}

impl From<Status> for Ending {
    fn from(status: Status) -> Self {
        Self { status, shortfalls: Vec::new(), summaries: Vec::new(), notice: None }
    }
}

impl Rule<'_> {
    pub(super) fn end(
        &self,
        findings: &[Finding],
        failed: &[(usize, Shortfall)],
        sticky_values: &[StickyValue],
        summaries: Vec<Summary>,
    ) -> Ending {
        let name = |column: usize| self.columns[column].name.clone();
        let parameters =
            || findings.iter().filter(|found| self.columns[found.column].role == Role::Parameter);
        // The criteria pass these, because more draws cannot mend them. They are no success either.
        let notice = if let Some(found) = parameters().find(|found| !found.finite) {
            let name = name(found.column);
            let message =
                format!("{name} has draws that are not finite: is the posterior improper?");
            Some(Notice::new("not_finite", message))
        } else if parameters().all(|found| found.constant)
            && parameters().any(|found| !self.integer[found.column])
        {
            let message = "no stored parameter ever moved: try other starting values, and check that the model allows a move";
            Some(Notice::new("never_moved", message))
        } else {
            None
        };
        let mut shortfalls: Vec<_> =
            failed.iter().map(|&(column, shortfall)| (name(column), shortfall)).collect();
        for value in sticky_values {
            if shortfalls.iter().all(|(name, _)| *name != value.name) {
                shortfalls
                    .extend(value.shortfall(&self.criteria).map(|how| (value.name.clone(), how)));
            }
        }
        Ending {
            status: if shortfalls.is_empty() && notice.is_none() {
                Status::Done
            } else {
                Status::NotConverged
            },
            shortfalls,
            summaries,
            notice,
        }
    }
}
