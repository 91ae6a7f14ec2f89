"""What the http provider has dropped."""

from tradewind.operators.former import provided
from tradewind.operators.former.translation import successor_class

SimpleHttpOperator = successor_class(provided("http.operators.http.HttpOperator"), {}, name="SimpleHttpOperator")
