//! Brokers that have no leader or coordinator yet. No real one stays so on request, and so this is librdkafka's mock.

use rdkafka::mocking::MockCluster;
use rdkafka::types::{RDKafkaApiKey as Request, RDKafkaRespErr as Refusal};
use serde_json::json;

use crate::support::Project;

#[test]
fn sources_and_sinks_wait_for_a_leader_and_a_coordinator() {
    let cluster = MockCluster::new(1).unwrap();
    cluster.create_topic("t", 1, 1).unwrap();
    let run = |options: &str, statement: &str| {
        let script = format!(
            "CREATE TABLE t (n INT) WITH ('connector' = 'kafka', 'topic' = 't', 'format' = 'json',
               'properties.bootstrap.servers' = '{}', {options}); {statement}",
            cluster.bootstrap_servers()
        );
        Project::new()
            .run(&script, &["execution.checkpointing.interval=1s", "execution.checkpointing.dir=saved"])
    };
    let coordinators = [
        [Refusal::RD_KAFKA_RESP_ERR_NOT_COORDINATOR; 4],
        [Refusal::RD_KAFKA_RESP_ERR_COORDINATOR_LOAD_IN_PROGRESS; 4],
    ];

    cluster.request_errors(Request::OffsetFetch, coordinators.as_flattened());
    run("'sink.delivery-guarantee' = 'exactly-once'", "INSERT INTO t VALUES (7)").succeeds();

    cluster.request_errors(Request::OffsetFetch, coordinators.as_flattened());
    cluster.request_errors(Request::ListOffsets, &[Refusal::RD_KAFKA_RESP_ERR_NOT_LEADER_FOR_PARTITION; 8]);
    // The mock gives a transaction's end no checksum.
    let from_group = "'properties.group.id' = 'g', 'properties.auto.offset.reset' = 'earliest',
        'scan.bounded.mode' = 'latest-offset', 'properties.check.crcs' = 'false'";
    assert_eq!(run(from_group, "SELECT * FROM t").rows(), [json!([7])]);

    cluster
        .request_errors(Request::OffsetFetch, &[Refusal::RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED; 64]);
    run(from_group, "SELECT * FROM t").fails_with(&["GroupAuthorizationFailed"]);
}
