//! Which processes have transparent huge pages.
//!
//! The allocator asks for them, which speeds up a job's lookups in its state. In a server they would more than double the
//! memory, as each of its many threads touches a little of several.

/// Processes that start later inherit it.
pub(crate) fn allow(is_allowed: bool) {
    // Nothing but memory and speed depends on the outcome.
    #[cfg(target_os = "linux")]
    let _ = nix::sys::prctl::set_thp_disable(!is_allowed);
    #[cfg(not(target_os = "linux"))]
    let _ = is_allowed;
}
