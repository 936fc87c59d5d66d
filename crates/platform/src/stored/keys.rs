//! A platform's secrets, and the key that encrypts them in the record.

use std::collections::BTreeMap;

use aws_lc_rs::aead::{AES_256_GCM, Aad, NONCE_LEN, Nonce, RandomizedNonceKey};
use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use clusterwright_engine::{Error, Result};
use clusterwright_k8s::Kubernetes;
use serde_json::{Map, json};

use super::{Ledger, NAME, NAMESPACE, holding, home_of};
use crate::values::decode;

const KEY: &str = "key";
const SECRET_PREFIX: &str = "secret.";
const ALPHABET: &[u8] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";

#[derive(Clone, Default, PartialEq, Eq)]
pub(crate) struct Keys {
    /// Empty until a run has made one.
    key: Vec<u8>,
    pub(crate) secrets: BTreeMap<String, String>,
}

impl Keys {
    /// New secrets in place of lost ones would lock users and databases out, so a loss is an error.
    pub(crate) async fn read(kubernetes: &Kubernetes, ledger: &Ledger) -> Result<Self> {
        let Some(stored) = home_of(kubernetes, "Secret").get(NAME).await? else {
            if !ledger.has_keys {
                return Ok(Self::default());
            }
            let message = format!(
                "the Secret {NAMESPACE}/{NAME} is gone, and the platform's secrets with it"
            );
            return Err(Error::invalid(message).remedy(format!(
                "Restore it. Or run `kubectl create secret generic {NAME} -n {NAMESPACE}` with \
                 `--from-literal {SECRET_PREFIX}NAME=VALUE` for each that you know, and the next apply generates the others anew."
            )));
        };
        let data = stored["data"].as_object().into_iter().flatten();
        let secrets = data.filter_map(|(name, it)| {
            Some((name.strip_prefix(SECRET_PREFIX)?.to_owned(), decode(it)?))
        });
        Ok(Self {
            key: decode(&stored["data"][KEY])
                .and_then(|it| hex::decode(it).ok())
                .unwrap_or_default(),
            secrets: secrets.collect(),
        })
    }

    pub(crate) async fn write(&self, kubernetes: &Kubernetes) -> Result<()> {
        let secrets = self
            .secrets
            .iter()
            .map(|(name, it)| (format!("{SECRET_PREFIX}{name}"), it.clone()));
        let entries = secrets.chain([(KEY.to_owned(), hex::encode(&self.key))]);
        let data = Map::from_iter(entries.map(|(name, it)| (name, json!(BASE64.encode(it)))));
        home_of(kubernetes, "Secret")
            .apply(&holding("Secret", data.into()))
            .await
            .map(drop)
    }

    pub(crate) fn ensure_key(&mut self) {
        if self.cipher().is_none() {
            self.key = random::<32>().into();
        }
    }

    pub(crate) fn generate(length: u32) -> String {
        // Bytes past the last whole round of the alphabet would favour its start.
        let fair = 256 - 256 % ALPHABET.len();
        let bytes = std::iter::repeat_with(random::<64>)
            .flatten()
            .map(usize::from);
        let letters = bytes
            .filter(|it| *it < fair)
            .map(|it| char::from(ALPHABET[it % ALPHABET.len()]));
        letters.take(length as usize).collect()
    }

    /// A digest that tells nothing of a weak password to someone who can read only the ledger.
    pub(crate) fn salted(&self, digest: &str) -> String {
        crate::digest([&self.key, digest.as_bytes()].concat())
    }

    /// Base64 of the nonce and the ciphertext.
    pub(super) fn seal(&self, plain: &str) -> String {
        let (cipher, mut bytes) = (
            self.cipher().expect("a run makes a key first"),
            plain.as_bytes().to_vec(),
        );
        let nonce = cipher
            .seal_in_place_append_tag(Aad::empty(), &mut bytes)
            .expect("the text is short enough");
        BASE64.encode([&nonce.as_ref()[..], &bytes].concat())
    }

    pub(super) fn open(&self, sealed: &str) -> Option<String> {
        let mut bytes = BASE64.decode(sealed).ok()?;
        let (nonce, rest) = bytes.split_at_mut_checked(NONCE_LEN)?;
        let nonce = Nonce::try_assume_unique_for_key(nonce).ok()?;
        let plain = self
            .cipher()?
            .open_in_place(nonce, Aad::empty(), rest)
            .ok()?;
        String::from_utf8(plain.to_vec()).ok()
    }

    fn cipher(&self) -> Option<RandomizedNonceKey> {
        RandomizedNonceKey::new(&AES_256_GCM, &self.key).ok()
    }
}

fn random<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    aws_lc_rs::rand::fill(&mut bytes).expect("the system has randomness");
    bytes
}
