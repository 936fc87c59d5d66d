apiVersion: v2
name: storefront
description: A page behind a password
version: 0.1.0
