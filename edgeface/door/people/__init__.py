"""Looking after the household: enrolment, hours, revoking and erasing."""
