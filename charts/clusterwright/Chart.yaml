apiVersion: v2
name: clusterwright
description: Keeps the node groups of an EKS cluster as their InstanceGroup resources say
type: application
version: 0.1.0
appVersion: "0.1.0"
