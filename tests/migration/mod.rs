//! Moving from Flink.

mod guide;
mod jvm;
mod report;
mod seek;
mod takeover;
