//! What a release has stored must open whole in every later one. Never edit a fixture; add one.

use std::sync::Arc;

use clusterwright_engine::{Clock, Document, FileStore, LocalHost, Record, Records, Result, Store};
use serde_json::{Value, json};

const FORMAT_1: &str = include_str!("record-1.json");

async fn load(text: &str) -> Result<Option<Record>> {
    let folder = tempfile::tempdir().unwrap();
    let store = FileStore::new(folder.path());
    store
        .put("demo/record.json", text.into(), None)
        .await
        .unwrap();
    Records::new(
        Arc::new(store),
        "demo".to_owned(),
        Clock::SYSTEM,
        Arc::new(LocalHost),
    )
    .load()
    .await
}

#[tokio::test]
async fn format_1_opens_whole() {
    let record = load(FORMAT_1).await.unwrap().unwrap();
    assert_eq!(
        json!(record),
        serde_json::from_str::<Value>(FORMAT_1).unwrap()
    );
    let document = Document {
        name: "any".to_owned(),
        text: "a".to_owned(),
    };
    assert_eq!(Document::digest(&[document]), record.revisions[0].digest);
}

#[tokio::test]
async fn a_later_format_and_a_damaged_record_are_refused() {
    let later = load(r#"{"formatVersion": 2}"#).await.unwrap_err();
    assert!(later.message.contains("has format 2"), "{later}");
    let damaged = load(&FORMAT_1[..100]).await.unwrap_err();
    assert!(
        damaged.message.contains("record.json is damaged"),
        "{damaged}"
    );
}

#[test]
fn of_writers_who_read_the_same_version_one_wins() {
    let folder = tempfile::tempdir().unwrap();
    let store = &FileStore::new(folder.path());
    let put = |body: String, expected| {
        futures::executor::block_on(store.put("a/b", body.into(), expected)).unwrap()
    };
    let first = put("first".to_owned(), None);
    let winners = std::thread::scope(|threads| {
        let expected = first.as_ref();
        let writers =
            Vec::from_iter((0..8).map(|it| threads.spawn(move || put(it.to_string(), expected))));
        writers
            .into_iter()
            .filter_map(|writer| writer.join().unwrap())
            .count()
    });
    assert_eq!(winners, 1);
}
