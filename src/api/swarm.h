/* Material points from a DMSwarm, whose data are on the host. */
#pragma once

#include "api/domain.h"

/* Collective. Takes up the points of the domain's swarm, if it has one and they have changed. */
PetscErrorCode DomainFollowSwarm(CeedGenDomain domain);
