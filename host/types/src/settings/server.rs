//! The settings that a server reads for itself.

use std::time::Duration;

use super::{Setting, Settings};
use crate::{OptionValue, Result};

pub(super) const SETTINGS: &[Setting] = &[
    Setting::new(&["sql-gateway.session.idle-timeout"], "10 min", "closes an idle session; 0 is never")
        .does(is_duration),
    Setting::new(&["sql-gateway.session.max-num"], "1000", "the most sessions")
        .does(|_, v| usize::parse(v).map(drop)),
    Setting::new(&["heartbeat.timeout"], "10 s", "how long a worker and its server bear the other's silence")
        .does(is_duration),
    Setting::new(
        &["security.ssl.internal.enabled"],
        "",
        "keeps a job's rows [inside TLS](operations.md#security); by default, if the server has TLS",
    )
    .does(|_, v| bool::parse(v).map(drop)),
    Setting::new(
        &["high-availability.type", "high-availability"],
        "none",
        "`kubernetes` [elects a leader](operations.md#a-leader-and-standbys) on a Lease",
    ),
    Setting::new(
        &["high-availability.storageDir"],
        "",
        "a folder on S3, which must support conditional writes",
    ),
    Setting::new(
        &["high-availability.kubernetes.leader-election.lease-duration"],
        "15 s",
        "how long a dead leader goes unreplaced",
    )
    .does(is_duration),
    Setting::new(
        &["kubernetes.cluster-id"],
        "",
        "the Lease is `ID-leader`, and the cluster's data is in the subfolder `ID`",
    ),
    Setting::new(&["kubernetes.namespace"], "", "where the Lease is; by default the client's own"),
    Setting::new(
        &["kubernetes.config.file"],
        "",
        "how to reach the API server; by default `$KUBECONFIG`, or the pod's account",
    ),
];

fn is_duration(_: &mut Settings, text: &str) -> Result<()> {
    Duration::parse(text).map(drop)
}
