//! Which processes have transparent huge pages.
//!
//! The allocator asks for them, which speeds up lookups in a large state. But each of a process's many threads touches a
//! little of several, and the kernel slowly fills in what the allocator gave back. That doubles the memory of a server or
//! a small job, so a job's process starts without them.

/// From this much state on, what they waste is a small share of a job's memory.
pub(crate) const WORTHWHILE_STATE_BYTES: u64 = 256 << 20;

/// Processes that start later inherit it.
pub(crate) fn allow(is_allowed: bool) {
    // Nothing but memory and speed depends on the outcome.
    #[cfg(target_os = "linux")]
    let _ = nix::sys::prctl::set_thp_disable(!is_allowed);
    #[cfg(not(target_os = "linux"))]
    let _ = is_allowed;
}
