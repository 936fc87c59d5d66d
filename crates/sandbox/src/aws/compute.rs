//! The cloud as the machines of self-managed clusters see it.

use bytes::Bytes;
use http::{Request, Response, StatusCode};
use serde_json::json;

use super::catalog::Region;
use super::gateway::policies;
use super::world::{Scope, World};
use super::{AwsCloud, State, ec2, elb, metadata, s3};
use crate::site::{Compute, Site};
use crate::wire::{self, Fault, Params};

/// The region of an instance that is listed.
fn scope_of<'a>(world: &'a mut World, instance: &str) -> Option<Scope<'a>> {
    let mut regions = world.regions_in_use().into_iter();
    let region = regions.find(|region| world.scope(region).ec2.instances.contains_key(instance))?;
    Some(world.scope(region))
}

/// Checks that an instance's routes lead to a bucket, and returns the region that answers for it.
fn reach(scope: &Scope, instance: &str, bucket: &str) -> Result<&'static Region, String> {
    let region = scope
        .s3
        .region_of(bucket)
        .and_then(Region::named)
        .unwrap_or(scope.region);
    match ec2::site::reaches_storage(scope, &scope.ec2.instances[instance], region.name) {
        true => Ok(region),
        false => Err(format!("{instance} has no way to S3 in {}", region.name)),
    }
}

impl AwsCloud {
    /// Gets an object, or puts it if there is a body, as an instance.
    fn call_s3(
        &self,
        instance: &str,
        bucket: &str,
        key: &str,
        body: Option<Bytes>,
    ) -> Result<Bytes, String> {
        let world = &mut self.up_to_date().world;
        let home =
            scope_of(world, instance).ok_or_else(|| format!("there is no instance {instance}"))?;
        let region = reach(&home, instance, bucket)?;
        let caller = metadata::identity(&home, instance)
            .ok_or_else(|| format!("{instance} has no credentials"))?;
        let (scope, object) = (
            &mut world.scope(region),
            json!({"Bucket": bucket, "Key": key}),
        );
        let params = Params(&object);
        let action = if body.is_some() {
            "PutObject"
        } else {
            "GetObject"
        };
        let outcome = policies::check_machine(scope, &caller, &s3::SERVICE, action, params)
            .and_then(|()| match body {
                Some(body) => s3::put_object(scope, params, &Request::new(body)),
                None => s3::get_object(scope, params, &Request::default()),
            });
        let explain = |fault: Fault| {
            format!(
                "{}: {}",
                fault.code.unwrap_or(s3::SERVICE.invalid),
                fault.message
            )
        };
        outcome.map(Response::into_body).map_err(explain)
    }
}

impl Compute for AwsCloud {
    fn site(&self) -> Site {
        let mut site = Site::default();
        self.in_each_region(|scope| {
            ec2::site::survey(scope, &mut site);
            elb::site::survey(scope, &mut site);
        });
        site
    }

    fn metadata(&self, instance: &str, request: Request<Bytes>) -> Response<Bytes> {
        match scope_of(&mut self.up_to_date().world, instance) {
            Some(mut scope) => metadata::answer(&mut scope, instance, &request),
            None => metadata::refusal(StatusCode::NOT_FOUND),
        }
    }

    fn serve_machine(&self, instance: &str, request: Request<Bytes>) -> Response<Bytes> {
        let State { gateway, world } = &mut *self.up_to_date();
        let (bucket, _) = s3::bucket_and_key(&request);
        let home = scope_of(world, instance).filter(|home| home.s3.region_of(bucket).is_some());
        match home.map(|home| reach(&home, instance, bucket)) {
            Some(Err(problem)) => {
                wire::response(StatusCode::GATEWAY_TIMEOUT, "text/plain", problem.into())
            }
            _ => gateway.handle(world, &request, true),
        }
    }

    fn read_object(&self, instance: &str, bucket: &str, name: &str) -> Result<Bytes, String> {
        self.call_s3(instance, bucket, name, None)
    }

    fn write_object(
        &self,
        instance: &str,
        bucket: &str,
        name: &str,
        body: Bytes,
    ) -> Result<(), String> {
        self.call_s3(instance, bucket, name, Some(body)).map(drop)
    }

    fn set_health(&self, balancer: &str, instance: &str, is_healthy: bool) {
        self.in_each_region(|scope| elb::site::set_health(scope, balancer, instance, is_healthy));
    }

    fn set_console(&self, instance: &str, text: &str) {
        self.in_each_region(|scope| {
            if let Some(instance) = scope.ec2.instances.get_mut(instance) {
                text.clone_into(&mut instance.console);
            }
        });
    }

    fn halted(&self, instance: &str) {
        if let Some(mut scope) = scope_of(&mut self.up_to_date().world, instance) {
            ec2::instance::halt(&mut scope, instance);
        }
    }
}
