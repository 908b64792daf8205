/* The runtime API has these types already. */
#pragma once
