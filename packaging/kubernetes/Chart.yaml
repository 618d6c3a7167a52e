apiVersion: v2
name: cordon
description: A workspace in which a coding agent works on one repository and touches nothing else
type: application
version: 1.0.0
appVersion: 1.0.0
