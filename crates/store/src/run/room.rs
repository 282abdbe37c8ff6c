//! Whether a run will fit in memory and on its disk.
//!
//! These are warnings, not refusals: there may be swap, space may be freed, and a run may be meant
//! to stop long before its last draw.

use std::fs;
use std::path::Path;

use mcmc_engine::{Bytes, Plan};

use super::Manifest;

pub(super) fn warn_if_short(plan: &Plan, folder: &Path, manifest: &Manifest) {
    let needed = plan.least_memory();
    if let Some(limit) = memory_limit().map(Bytes).filter(|&limit| limit < needed) {
        tracing::warn!(
            code = "low_memory",
            "The chains need {needed} of memory or more, and this process may have {limit}. \
             Run fewer chains."
        );
    }
    let needed = disk_needed(plan, manifest.sampled());
    if let Some(free) = free_space(folder).map(Bytes).filter(|&free| free < needed) {
        tracing::warn!(
            code = "low_disk",
            "The draws need {needed} of disk, and {free} are free for {}. \
             Thin them, or keep fewer variables.",
            folder.display()
        );
    }
}

/// For the rows that are sure to come after `made` iterations.
fn disk_needed(plan: &Plan, made: u64) -> Bytes {
    let settings = &plan.settings;
    let size = |integer| if integer { size_of::<i32>() } else { size_of::<f64>() };
    let statistics = plan.statistics.iter().map(|of| size(of.integer));
    let variables = plan.variables.iter().map(|of| of.len() * size(of.integer));
    let row = statistics.chain(variables).sum::<usize>() + 2 * size(true);
    let warmup = settings.warmup.filter(|_| settings.save_warmup && !plan.resumes).unwrap_or(0);
    // A run until converged makes about as many draws as its target, or more.
    let least = (settings.target_ess as u64 / settings.chains).saturating_mul(settings.thin);
    let sampling = settings.draws.unwrap_or(least.min(plan.max_iterations)).saturating_sub(made);
    let rows = sampling.saturating_add(warmup) / settings.thin;
    Bytes(rows.saturating_mul(settings.chains).saturating_mul(row as u64))
}

/// The least of the machine's memory, the process's limits and those of its control groups.
fn memory_limit() -> Option<u64> {
    let groups = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let group = groups.lines().find_map(|line| line.strip_prefix("0::/")).map(Path::new);
    let limit_of = |group: &Path| {
        let path = Path::new("/sys/fs/cgroup").join(group).join("memory.max");
        fs::read_to_string(path).ok()?.trim().parse().ok()
    };
    group.into_iter().flat_map(Path::ancestors).filter_map(limit_of).chain(system_limit()).min()
}

#[cfg(target_os = "linux")]
fn system_limit() -> Option<u64> {
    let machine = rustix::system::sysinfo();
    let installed = u128::from(machine.totalram) * u128::from(machine.mem_unit);
    memory_cap().into_iter().chain(installed.try_into().ok()).min()
}

/// The process's own limit on its memory, in bytes, which no swap can stretch.
pub fn memory_cap() -> Option<u64> {
    #[cfg(target_os = "linux")]
    {
        use rustix::process::{Resource, getrlimit};
        [Resource::As, Resource::Data].into_iter().filter_map(|of| getrlimit(of).current).min()
    }
    #[cfg(not(target_os = "linux"))]
    None
}

#[cfg(not(target_os = "linux"))]
fn system_limit() -> Option<u64> {
    None
}

#[cfg(unix)]
fn free_space(folder: &Path) -> Option<u64> {
    let folder = std::path::absolute(folder).ok()?;
    let disk = folder.ancestors().find_map(|existing| rustix::fs::statvfs(existing).ok())?;
    // Some network file systems report no size at all.
    (disk.f_blocks > 0).then(|| disk.f_bavail.saturating_mul(disk.f_frsize))
}

#[cfg(not(unix))]
fn free_space(_: &Path) -> Option<u64> {
    None
}
