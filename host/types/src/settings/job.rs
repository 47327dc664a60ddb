//! The settings of a job that belong to no other group.

use std::num::NonZeroUsize;
use std::time::Duration;

use super::{PLANNED_AT, Setting, assign, unless_zero};
use crate::key_group::KEY_GROUPS;
use crate::options::choose;
use crate::time::Zone;
use crate::{ByteSize, Error, OptionValue, Result};

pub(super) const SETTINGS: &[Setting] = &[
    Setting::new(&["pipeline.name"], "", "names the job's checkpoint folder, or on a server the job")
        .does(|s, v| assign(&mut s.job_name, Some(v.to_owned()))),
    Setting::new(
        &["execution.runtime-mode"],
        "STREAMING",
        "or `BATCH`, for [batch mode](statements.md#batch-mode)",
    )
    .does(|s, v| assign(&mut s.batch, choose(v, &[("STREAMING", false), ("BATCH", true)])?)),
    Setting::new(&["table.dml-sync"], "false", "each query waits for the bounded ones before it")
        .does(|s, v| assign(&mut s.dml_sync, bool::parse(v)?)),
    Setting::new(&["table.dynamic-table-options.enabled"], "true", "allows the hint `OPTIONS`")
        .does(|s, v| assign(&mut s.dynamic_table_options, bool::parse(v)?)),
    Setting::new(&["parallelism.default"], "1", "worker threads")
        .does(|s, v| assign(&mut s.parallelism, parallelism(v)?)),
    Setting::new(
        &["table.exec.resource.default-parallelism"],
        "-1",
        "goes over `parallelism.default`, unless it is -1",
    )
    .does(|s, v| if v.trim() == "-1" { Ok(()) } else { assign(&mut s.parallelism, parallelism(v)?) }),
    Setting::new(&[PLANNED_AT], "", "a job's processes plan it at this one time; Weir sets it")
        .does(|s, v| assign(&mut s.planned_at, Some(i64::parse(v)?))),
    Setting::new(
        &["weir.shared-files"],
        "false",
        "says that all [workers](operations.md#workers) mount the tables' paths",
    )
    .does(|s, v| assign(&mut s.shares_files, bool::parse(v)?)),
    Setting::new(&["weir.processes"], "1", "spreads `weir run` over local processes")
        .does(|s, v| assign(&mut s.processes, parallelism(v)?)),
    Setting::new(
        &["table.local-time-zone"],
        "default",
        "for `TIMESTAMP_LTZ` and its windows; `default` is the machine's",
    )
    .does(|s, v| assign(&mut s.zone, if v == "default" { Zone::system() } else { Zone::named(v)? })),
    Setting::new(
        &["table.exec.mini-batch.enabled"],
        "",
        "unset, batches follow the load; `true` applies the next two; \
         `false` gives an update for every row, and is slow",
    )
    .does(|s, v| assign(&mut s.mini_batch, Some(bool::parse(v)?))),
    Setting::new(&["table.exec.mini-batch.size"], "-1", "the most rows in a batch, if above 0").does(
        |s, v| assign(&mut s.mini_batch_size, usize::try_from(i64::parse(v)?).ok().filter(|size| *size > 0)),
    ),
    Setting::new(
        &["table.exec.mini-batch.allow-latency"],
        "0",
        "the most time for a batch to gather, if above 0",
    )
    .does(|s, v| assign(&mut s.mini_batch_latency, unless_zero(v)?)),
    Setting::new(
        &["table.exec.state.ttl"],
        "0",
        "state's [time to live](queries.md#time-to-live); 0 is for ever",
    )
    .does(|s, v| assign(&mut s.state_ttl, unless_zero(v)?)),
    Setting::new(
        &["weir.source.max-future"],
        "",
        "rejects a row whose event time is further ahead of the clock",
    )
    .does(|s, v| assign(&mut s.max_future, Some(Duration::parse(v)?))),
    Setting::new(
        &["weir.plugin-path"],
        "",
        "the folder of [plugins for JVM code](from-flink.md#plugins-for-jvm-code)",
    )
    .does(|s, v| assign(&mut s.plugin_path, Some(v.to_owned()))),
    Setting::new(&["weir.dead-letter.table"], "", "takes the [dead letters](state.md#dead-letters)")
        .does(|s, v| assign(&mut s.dead_letter_table, Some(v.to_owned()))),
    Setting::new(
        &["weir.job.memory"],
        "",
        "caps each process of a [server's job](server.md#jobs), up to `--job-memory`",
    )
    .does(|s, v| assign(&mut s.job_memory, Some(ByteSize::parse(v)?))),
    Setting::new(
        &["weir.state.memory"],
        "4gb",
        "the job's budget for state; colder entries spill to `$TMPDIR`",
    )
    .does(|s, v| assign(&mut s.state_memory, ByteSize::parse(v)?)),
    Setting::new(
        &["table.exec.source.idle-timeout"],
        "0",
        "a split that is silent this long stops holding the watermark; 0 is off",
    )
    .does(|s, v| assign(&mut s.idle_timeout, unless_zero(v)?)),
    Setting::new(
        &["table.exec.source.cdc-events-duplicate"],
        "false",
        "tolerates repeated changes, by keeping the newest row of each key",
    )
    .does(|s, v| assign(&mut s.cdc_events_duplicate, bool::parse(v)?)),
];

fn parallelism(text: &str) -> Result<usize> {
    let workers = NonZeroUsize::parse(text)?.get();
    if workers > KEY_GROUPS {
        Err(Error::invalid(format_args!("the most is {KEY_GROUPS}")))
    } else {
        Ok(workers)
    }
}
