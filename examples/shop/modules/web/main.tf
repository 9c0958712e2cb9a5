resource "aws_security_group" "web" {
  name_prefix = "${var.name}-web-"
  vpc_id      = var.vpc_id
}

resource "aws_instance" "web" {
  ami             = var.ami
  instance_type   = var.size
  subnet_id       = var.subnet_ids[0]
  security_groups = [aws_security_group.web.id] # the load balancer's too
}

resource "aws_lb" "web" {
  name            = var.name
  subnets         = var.subnet_ids
  security_groups = [aws_security_group.web.id]
}

resource "aws_lb_target_group" "web" {
  name_prefix = "web-"
  port        = 8080
  protocol    = "HTTP"
  vpc_id      = var.vpc_id
}

resource "aws_lb_listener" "http" {
  load_balancer_arn = aws_lb.web.arn
  port              = 80

  default_action {
    type             = "forward"
    target_group_arn = aws_lb_target_group.web.arn
  }
}
