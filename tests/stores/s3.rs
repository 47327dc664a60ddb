//! Answers of S3's that the real store in the other tests never gives.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use axum::http::StatusCode;
use axum::response::IntoResponse;
use weir_state::Storage;
use weir_types::Options;

use crate::support::http::Http;

fn open(endpoint: &str) -> Storage {
    let options = [("endpoint", endpoint), ("access-key", "a"), ("secret-key", "b"), ("region", "c")];
    Storage::open("s3://bucket/folder", &Options::from_iter(options)).unwrap()
}

#[test]
fn a_conflict_is_not_taken_for_the_file() {
    let store = Http::start(|request, earlier| match (request.method.as_str(), earlier) {
        ("PUT", 0) => StatusCode::CONFLICT.into_response(),
        ("PUT", _) => [("etag", "1")].into_response(),
        _ => StatusCode::NOT_FOUND.into_response(),
    });
    assert!(open(&store.url("")).create("file", "text").unwrap());
}

#[test]
fn a_request_that_hangs_is_repeated() {
    let store = TcpListener::bind("127.0.0.1:0").unwrap();
    let storage = open(&format!("http://{}", store.local_addr().unwrap()));
    std::thread::spawn(move || {
        let (_unanswered, (mut second, _)) = (store.accept().unwrap(), store.accept().unwrap());
        BufReader::new(&second).lines().find(|line| line.as_ref().unwrap().is_empty());
        second.write_all(b"HTTP/1.1 200 OK\r\netag: 1\r\ncontent-length: 0\r\n\r\n").unwrap();
    });
    storage.put("file", "").unwrap();
}

#[test]
fn an_endpoint_without_a_scheme_is_reached_over_tls() {
    let store = Http::accepting();
    let error = open(&store.address).get("file").unwrap_err();
    assert!(error.message().contains(&format!("https://{}/bucket/folder/file", store.address)), "{error}");
}
