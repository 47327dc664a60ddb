//! Asks again while a leader or a coordinator is on its way, as after a broker's start.
//!
//! The Java client does so for a minute. librdkafka hands many of these refusals to its caller.

use std::time::{Duration, Instant};

use rdkafka::TopicPartitionList;
use rdkafka::error::{KafkaError, KafkaResult, RDKafkaErrorCode as Code};

const PATIENCE: Duration = Duration::from_secs(60);
const PAUSE: Duration = Duration::from_millis(100);

pub(super) fn is_passing(code: Code) -> bool {
    matches!(
        code,
        Code::NotCoordinator
            | Code::CoordinatorNotAvailable
            | Code::CoordinatorLoadInProgress
            | Code::UnstableOffsetCommit
            | Code::NotLeaderForPartition
            | Code::LeaderNotAvailable
            | Code::ReplicaNotAvailable
            | Code::OffsetNotAvailable
            | Code::FencedLeaderEpoch
            | Code::UnknownLeaderEpoch
            | Code::KafkaStorageError
    )
}

pub(super) fn ask<T>(request: impl Fn() -> KafkaResult<T>) -> KafkaResult<T> {
    let deadline = Instant::now() + PATIENCE;
    loop {
        let answer = request();
        let code = answer.as_ref().err().and_then(KafkaError::rdkafka_error_code);
        if !code.is_some_and(is_passing) || Instant::now() >= deadline {
            return answer;
        }
        std::thread::sleep(PAUSE);
    }
}

/// For an answer in which each partition has an error of its own.
pub(super) fn ask_offsets(
    partitions: &TopicPartitionList,
    request: impl Fn(TopicPartitionList) -> KafkaResult<TopicPartitionList>,
) -> KafkaResult<TopicPartitionList> {
    ask(|| {
        let offsets = request(partitions.clone())?;
        offsets.elements().iter().try_for_each(|element| element.error())?;
        Ok(offsets)
    })
}
