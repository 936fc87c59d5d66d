//! Answers that many groups need, so that the account is asked once for all of them.

use std::any::Any;
use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use clusterwright_engine::Result;
use tokio::sync::OnceCell;

/// The default remembers nothing.
#[derive(Clone, Default)]
pub(crate) struct Memo(Option<Arc<Mutex<Answers>>>);

type Answers = HashMap<String, Arc<dyn Any + Send + Sync>>;

impl Memo {
    pub(crate) fn new() -> Self {
        Self(Some(Arc::default()))
    }

    /// Asks, unless the question has been answered or is being asked. An error is not kept.
    pub(crate) async fn recall<T>(
        &self,
        question: &str,
        ask: impl Future<Output = Result<T>>,
    ) -> Result<T>
    where
        T: Clone + Send + Sync + 'static,
    {
        let Some(answers) = &self.0 else {
            return ask.await;
        };
        let answer = {
            let mut answers = answers.lock().expect("unpoisoned");
            Arc::clone(
                answers
                    .entry(question.to_owned())
                    .or_insert_with(|| Arc::new(OnceCell::<T>::new())),
            )
        };
        let answer = answer
            .downcast::<OnceCell<T>>()
            .expect("a question has one type of answer");
        answer.get_or_try_init(|| ask).await.cloned()
    }

    pub(crate) fn forget(&self, question: &str) {
        if let Some(answers) = &self.0 {
            answers.lock().expect("unpoisoned").remove(question);
        }
    }
}
