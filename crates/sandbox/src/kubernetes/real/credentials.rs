//! The keys, certificates and token of one control plane.

use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa,
    KeyPair, KeyUsagePurpose,
};

/// All are PEM, except the token.
pub(super) struct Credentials {
    pub(super) authority: String,
    pub(super) serving_certificate: String,
    pub(super) serving_key: String,
    pub(super) signing_key: String,
    pub(super) verifying_key: String,
    /// The bearer token of the control plane's own parts.
    pub(super) token: String,
}

impl Credentials {
    pub(super) fn generate() -> Result<Self, rcgen::Error> {
        let mut authority = CertificateParams::default();
        authority
            .distinguished_name
            .push(DnType::CommonName, "kubernetes");
        authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        authority.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate()?)?;

        let mut serving = CertificateParams::new(["127.0.0.1", "localhost"].map(String::from))?;
        serving
            .distinguished_name
            .push(DnType::CommonName, "kube-apiserver");
        serving.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        serving.use_authority_key_identifier_extension = true;
        let (serving_key, signing_key) = (KeyPair::generate()?, KeyPair::generate()?);

        let mut token = [0; 24];
        aws_lc_rs::rand::fill(&mut token).map_err(|_| rcgen::Error::RingUnspecified)?;
        Ok(Self {
            authority: authority.pem(),
            serving_certificate: serving.signed_by(&serving_key, &authority)?.pem(),
            serving_key: serving_key.serialize_pem(),
            signing_key: signing_key.serialize_pem(),
            verifying_key: signing_key.public_key_pem(),
            token: hex::encode(token),
        })
    }
}
