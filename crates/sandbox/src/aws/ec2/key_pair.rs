//! Imported SSH keys.

use std::time::SystemTime;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::kind::{Kind, Maker};
use crate::aws::service::{Operation, Reply};
use crate::aws::world::Scope;
use crate::wire::{Fault, Params, Protocol};

pub(super) const OPERATIONS: &[Operation] = &[
    Operation::new(
        "ImportKeyPair",
        "KeyName PublicKeyMaterial TagSpecification",
        import,
    ),
    Operation::new(
        "DescribeKeyPairs",
        "KeyName KeyPairId IncludePublicKey Filter",
        describe,
    ),
    Operation::new("DeleteKeyPair", "KeyName KeyPairId", delete),
];

pub(super) static KIND: Kind = Kind {
    name: "key-pair",
    prefix: "key",
    id_parameter: "KeyPairId",
    id_field: "keyPairId",
    list: "keySet",
    not_found: "InvalidKeyPair.NotFound",
    max_page: usize::MAX,
    filters: &[
        ("key-pair-id", "keyPairId"),
        ("key-name", "keyName"),
        ("fingerprint", "keyFingerprint"),
    ],
    render,
};

pub(super) struct KeyPair {
    pub(super) name: String,
    /// `rsa` or `ed25519`.
    algorithm: &'static str,
    blob: Vec<u8>,
    created: SystemTime,
}

/// The id of a visible key pair.
pub(super) fn named(scope: &Scope, name: &str) -> Result<String, Fault> {
    let mut pairs = scope.ec2.key_pairs.iter();
    let found = pairs.find(|(id, pair)| pair.name == name && KIND.require(scope, id).is_ok());
    found.map(|(id, _)| id.clone()).ok_or_else(|| {
        Fault::new(
            KIND.not_found,
            format!("The key pair '{name}' does not exist"),
        )
    })
}

fn render(scope: &Scope, id: &str) -> Value {
    let pair = &scope.ec2.key_pairs[id];
    let digest = Sha256::digest(&pair.blob);
    let fingerprint = match pair.algorithm {
        "ed25519" => BASE64_STANDARD.encode(digest),
        // This has the form of the MD5 digest that EC2 gives, but not its value.
        _ => digest[..16]
            .iter()
            .map(|byte| format!("{byte:02x}"))
            .collect::<Vec<_>>()
            .join(":"),
    };
    json!({
        "keyName": pair.name,
        "keyType": pair.algorithm,
        "keyFingerprint": fingerprint,
        // EC2 puts the pair's name in place of the key's comment.
        "publicKey": format!("ssh-{} {} {}\n", pair.algorithm, BASE64_STANDARD.encode(&pair.blob), pair.name),
        "createTime": Protocol::iso_time(pair.created),
    })
}

/// The algorithm and bytes of a key in OpenSSH's format.
fn read_key(material: &str) -> Option<(&'static str, Vec<u8>)> {
    let text = String::from_utf8(BASE64_STANDARD.decode(material).ok()?).ok()?;
    let mut words = text.split_ascii_whitespace();
    let (label, blob) = (words.next()?, BASE64_STANDARD.decode(words.next()?).ok()?);
    let algorithm = ["rsa", "ed25519"]
        .into_iter()
        .find(|name| label.strip_prefix("ssh-") == Some(name))?;
    blob.get(4..)?
        .starts_with(label.as_bytes())
        .then_some((algorithm, blob))
}

fn import(scope: &mut Scope, params: Params) -> Reply {
    let name = params.required("KeyName")?;
    if !name.is_ascii() || name.len() > 255 {
        return Err(Fault::invalid(
            "A key name has at most 255 ASCII characters.",
        ));
    }
    let (algorithm, blob) = read_key(params.required("PublicKeyMaterial")?).ok_or_else(|| {
        Fault::new(
            "InvalidKey.Format",
            "Key is not in valid OpenSSH public key format",
        )
    })?;
    if scope.ec2.key_pairs.values().any(|pair| pair.name == name) {
        return Err(Fault::new(
            "InvalidKeyPair.Duplicate",
            "The keypair already exists",
        ));
    }
    let id = KIND.register(scope, KIND.read_tags(params)?, Maker::Caller);
    let pair = KeyPair {
        name: name.to_owned(),
        algorithm,
        blob,
        created: scope.now,
    };
    scope.ec2.key_pairs.insert(id.clone(), pair);
    let pair = KIND.describe(scope, &id);
    Ok(
        json!({"keyPairId": id, "keyName": name, "keyFingerprint": pair["keyFingerprint"], "tagSet": pair["tagSet"]}),
    )
}

fn describe(scope: &mut Scope, params: Params) -> Reply {
    let mut ids = params.texts("KeyPairId");
    for name in params.texts("KeyName") {
        ids.push(named(scope, &name)?);
    }
    let mut reply = KIND.describe_among(scope, params, &ids)?;
    if !params.flag("IncludePublicKey")? {
        for pair in reply[KIND.list].as_array_mut().into_iter().flatten() {
            pair["publicKey"] = Value::Null;
        }
    }
    Ok(reply)
}

/// A name that does not exist is no error.
fn delete(scope: &mut Scope, params: Params) -> Reply {
    let id = match params.text("KeyName") {
        Some(name) => named(scope, name).ok(),
        None => Some(KIND.read_id(scope, params)?.to_owned()),
    };
    if let Some(id) = &id {
        scope.ec2.key_pairs.remove(id);
        scope.ec2.ledger.remove(id);
    }
    Ok(json!({"return": true, "keyPairId": id}))
}
